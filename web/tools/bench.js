// Runs the benchmark in tests/web/bench with this script's arguments.
import { pathToFileURL } from 'node:url';
import { bundleForNode } from './bundle.js';

const [main] = await bundleForNode(['../tests/web/bench/main.ts']);
await import(pathToFileURL(main).href);
