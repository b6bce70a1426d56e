// Stands in for import.meta in the CommonJS bundles.
import { pathToFileURL } from "node:url";

export const importMeta = {
  get url() {
    return String(pathToFileURL(__filename));
  },
};
