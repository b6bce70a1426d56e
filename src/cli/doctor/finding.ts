export interface Diagnosis {
  topic: string;
  /** A problem stops Kerf or weakens a guard; a warning is worth knowing. Their text includes the fix. */
  level: "ok" | "warning" | "problem";
  text: string;
}

export type Said = Omit<Diagnosis, "topic">;

export const ok = (text: string): Said => ({ level: "ok", text });
export const warning = (text: string): Said => ({ level: "warning", text });
export const problem = (text: string): Said => ({ level: "problem", text });
