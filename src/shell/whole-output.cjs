// Loaded by each Node program that a command starts, whatever its version. Node queues what a full pipe does not take,
// and `process.exit` drops the queue. This makes it wait, as it does at a terminal. The pipes that Node gives its own
// children are sockets, and stay as they are.
const { fstatSync } = require("fs");

for (const [fd, name] of [
  [1, "stdout"],
  [2, "stderr"],
]) {
  try {
    // Without `bigint`, Node takes this result for its next one, and leaves a link to the main script unresolved.
    if (fstatSync(fd, { bigint: true }).isFIFO()) process[name]._handle.setBlocking(true);
    // oxlint-disable-next-line no-unused-vars -- Node 8 needs the name.
  } catch (closed) {}
}
