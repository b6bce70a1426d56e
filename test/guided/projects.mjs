// Small broken projects, and the replies that mend them.
import { fence } from "./support.mjs";

export const FIX_IT = "The tests fail. Fix the bug.";
export const PRICES = `// The price of a line, in cents.
function lineTotal(item) {
  return item.price + item.quantity;
}

function unrelated() {
  return "never shown";
}

module.exports = { lineTotal, unrelated };
`;
export const FILES = {
  "package.json": '{ "scripts": { "test": "node test/cart.js" } }',
  "lib/prices.js": PRICES,
  "lib/cart.js": `const { lineTotal } = require("./prices");

function total(items) {
  return items.map(lineTotal).reduce((a, b) => a + b, 0);
}

module.exports = { total };
`,
  "test/cart.js": `const assert = require("assert");
const { total } = require("../lib/cart");

assert.equal(total([{ price: 5, quantity: 3 }]), 15);
`,
};
export const CHECK = ["--check", "node test/cart.js"];
export const lineTotal = (operator) =>
  fence(`function lineTotal(item) {\n    return item.price ${operator} item.quantity;\n}`);
export const MENDED = PRICES.replace("+", "*");

export const DISCOVERED = {
  "pay.py": "def pay(hours):\n    return hours + 10\n",
  "checks/check_pay.py": `import unittest
from pay import pay


class Pay(unittest.TestCase):
    def test_day(self):
        self.assertEqual(pay(8), 80)
`,
};
export const DISCOVER = ["--check", "python3 -B -m unittest discover -s checks -p 'check_*.py'"];
