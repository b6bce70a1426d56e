// Goes into the bundles, for the imports that are loaded late: see bundling.mjs.

/** Stands for a module's exports. `evaluate` loads and runs the module when one of its names is first used. */
export function borrow(evaluate) {
  const get = (_target, name, standIn) => Object.setPrototypeOf(standIn, evaluate())[name];
  return Object.create(new Proxy({}, { get }));
}
