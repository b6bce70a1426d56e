// Node forks to start a process, which copies the page tables of every buffer, even one that is garbage. So what one
// test leaves behind would slow down thousands of spawns in the tests after it.
const MOST_GROWTH_BYTES = 24 * 1024 ** 2;

let leastBytes = 0;

export function freeLargeBuffers() {
  const { external } = process.memoryUsage();
  leastBytes = Math.min(leastBytes, external);
  if (external - leastBytes < MOST_GROWTH_BYTES) return;
  globalThis.gc();
  leastBytes = external;
}
