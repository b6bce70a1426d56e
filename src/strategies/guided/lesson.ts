// What teaches a model the form of a step. It starts the query, so the engine reads it once and keeps it.
import type { QueryDraft } from "../../core/entries.ts";

/** A model writes a step for each thing that is asked. `mend` takes up those that a refactoring does by itself. */
export const FORMS_TAUGHT = `Write each request as steps, one on each line, in these forms:
rename OLD -> NEW
move NAMES or FILE -> FILE
parameter FUNCTION: NAME, default VALUE
pass FUNCTION(NAME=VALUE) in all calls | in source only | in tests only
group NAMES -> class CLASS
merge FUNCTIONS -> NAME(PARAMETERS)
add function | class | method | constant NAME -> FILE or CLASS
edit NAME or FILE: what to change
mend (all imports, uses, tests and docs)
Leave out no part of the request.`;

export const EXAMPLES: QueryDraft["examples"] = [
  {
    text: "Rename the load_user function in accounts to fetch_user, and fix all its callers",
    reply: "rename load_user -> fetch_user\nmend",
  },
  {
    text: "Put parse_date and DateError from helpers in a new file dates.py in the shared folder. Import them from there wherever needed, and update all references.",
    reply: "move parse_date, DateError -> new shared/dates.py\nmend",
  },
  {
    text: "add a dry parameter to send_mail that starts out false. every caller but the tests should set it to true",
    reply: "parameter send_mail: dry, default False\npass send_mail(dry=True) in source only",
  },
  {
    text: "Fusionne colors.py et fonts.py dans un nouveau style.py, supprime les deux, et mets à jour les imports.",
    reply: "move colors.py, fonts.py -> new style.py\nmend",
  },
  {
    text: "Import sys in base.py, get rid of the compat file and keep what it has there, then update the repo.",
    reply: "edit base.py: import sys\nmove compat -> base.py\nmend",
  },
  {
    text: "Split models.py, so that the validators are in checks.py",
    reply: "move the validators from models.py -> checks.py",
  },
  {
    text: "Import time and give list_users a timed flag which prints how long it took. It is off by default, and on in all calls.",
    reply:
      "edit list_users: import time\nparameter list_users: timed, default False\nedit list_users: if timed, print how long it took\npass list_users(timed=True) in all calls",
  },
  {
    text: "Pull the space check out of clean_title into a function is_blank in a new text.py.",
    reply: "add function is_blank -> text.py\nedit clean_title: use is_blank",
  },
  {
    text: "Make a class Units in a new units.py to hold to_miles and to_feet from maths.py, and update the usages",
    reply: "group to_miles, to_feet -> class Units\nmove Units -> new units.py\nmend",
  },
  {
    text: "Make the sum_up method of Order a plain function in sums.py, and give Order a method to_row.",
    reply: "move Order.sum_up -> sums.py\nadd method to_row -> Order",
  },
  {
    text: "Turn pack_row and unpack_row into a single convert_row(row, packs=True), and fix the callers",
    reply: "merge pack_row, unpack_row -> convert_row(row, packs=True)\nmend",
  },
  {
    text: "The config.js file should be called settings.js. Also add timeout = 30 to connect, and pass 5 wherever it is used.",
    reply:
      "rename config.js -> settings.js\nparameter connect: timeout, default 30\npass connect(timeout=5) in all calls",
  },
];
