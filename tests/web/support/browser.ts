import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

function findChromium(): string {
  const found = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)))
    .find((path) => existsSync(path));
  if (!found) throw new Error('Chromium is not on the PATH. Install it, or set GPUTIDE_CHROMIUM.');
  return found;
}

export function launchBrowser(args: string[] = []): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.GPUTIDE_CHROMIUM ?? findChromium(),
    args: ['--disable-gpu', '--disable-quic', ...args],
    ignoreDefaultArgs: ['--hide-scrollbars'],
  });
}
