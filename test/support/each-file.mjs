// Runs before each test file.
import { afterAll, afterEach } from "vitest";
import { closeBrowser } from "./browser.mjs";
import { freeLargeBuffers } from "./memory.mjs";

afterEach(freeLargeBuffers);
afterAll(closeBrowser);
