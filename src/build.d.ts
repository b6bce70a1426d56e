// Constants that the build fills in: see scripts/constants.mjs.
declare const KERF_VERSION: string;
/** JSON text by provider, so that only the table in use is parsed. */
declare const PRICE_TABLES: Record<string, string>;
/** Differs from build to build. */
declare const KERF_BUILD: string;
/** The source of the local engine's process. */
declare const ENGINE_PROGRAM: string;
/** In the launcher: the files that Kerf's own code is split into, with commas between. */
declare const PART_FILES: string;
