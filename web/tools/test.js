// Runs the tests in tests/web: all, or those whose path contains an argument.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { bundleForNode } from './bundle.js';

const wanted = process.argv.slice(2);
const sources = ['unit', 'e2e']
  .flatMap((folder) =>
    readdirSync(`../tests/web/${folder}`).map((name) => `../tests/web/${folder}/${name}`),
  )
  .filter((path) => path.endsWith('.test.ts'))
  .filter((path) => !wanted.length || wanted.some((part) => path.includes(part)));
if (!sources.length) throw new Error(`No test's path contains ${wanted.join(' or ')}.`);

const options = ['--enable-source-maps', '--test', '--test-reporter=spec'];
const { status } = spawnSync(process.execPath, [...options, ...(await bundleForNode(sources))], {
  stdio: 'inherit',
});
process.exit(status ?? 1);
