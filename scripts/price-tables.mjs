// Stands in for PRICE_TABLES in the bundles. Each table is a file, so that a start reads only its own provider's.
import { readFileSync } from "node:fs";

function listTables() {
  const tables = {};
  for (const provider of PRICED_PROVIDERS.split(","))
    Object.defineProperty(tables, provider, {
      get: () => readFileSync(`${__dirname}/prices/${provider}.json`, "utf8"),
    });
  return tables;
}

export const PRICE_TABLES = /* @__PURE__ */ listTables();
