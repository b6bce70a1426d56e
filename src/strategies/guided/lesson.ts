// What teaches a model the form of a step. It starts the query, so the engine reads it once and keeps it.
import type { QueryDraft } from "../../core/entries.ts";

export const FORMS_TAUGHT = `Write each request as steps, one on each line, in these forms:
rename OLD -> NEW
move NAMES or FILE -> FILE
parameter FUNCTION: NAME, default VALUE
pass FUNCTION(NAME=VALUE) in all calls | in source only | in tests only
group NAMES -> class CLASS
merge FUNCTIONS -> NAME(PARAMETERS)
edit NAME or FILE: what to write
All but edit also mend every import, use and test, so that takes no step.`;

export const EXAMPLES: QueryDraft["examples"] = [
  {
    text: "Rename the load_user function in accounts to fetch_user, and fix all its callers",
    reply: "rename load_user -> fetch_user",
  },
  {
    text: "Put parse_date and DateError from helpers in a new file dates.py in the shared folder. Import them from there wherever needed, and update all references.",
    reply: "move parse_date, DateError -> new shared/dates.py",
  },
  {
    text: "add a dry parameter to send_mail that starts out false. every caller but the tests should set it to true",
    reply: "parameter send_mail: dry, default False\npass send_mail(dry=True) in source only",
  },
  {
    text: "Fusionne colors.py et fonts.py dans un nouveau style.py, supprime les deux, et mets à jour les imports.",
    reply: "move colors.py, fonts.py -> new style.py",
  },
  {
    text: "Import sys in base.py, get rid of the compat file and keep what it has there, then update the repo.",
    reply: "move compat -> base.py\nedit base.py: import sys",
  },
  {
    text: "Split models.py, so that the validators are in checks.py",
    reply: "move the validators from models.py -> checks.py",
  },
  {
    text: "Pull the space check out of clean_title into a method is_blank of a new class Text.",
    reply: "edit clean_title: add a class Text with is_blank, and use it",
  },
  {
    text: "Make a class Units in a new units.py to hold to_miles and to_feet from maths.py, and update the usages",
    reply: "group to_miles, to_feet -> class Units\nmove Units -> new units.py",
  },
  {
    text: "Turn pack_row and unpack_row into a single convert_row(row, packs=True), and fix the callers",
    reply: "merge pack_row, unpack_row -> convert_row(row, packs=True)",
  },
  {
    text: "The config.js file should be called settings.js. Also add timeout = 30 to connect, and pass 5 wherever it is used.",
    reply:
      "rename config.js -> settings.js\nparameter connect: timeout, default 30\npass connect(timeout=5) in all calls",
  },
];
