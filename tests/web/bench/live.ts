import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Browser } from 'playwright-core';
import { end, type Server } from '../support/server';
import { report } from './report';
import { newTab, visit } from './visit';

const WATCH_MS = 10_000;
/** Batches sent this close to the end may not have been drawn yet. */
const TAIL_MS = 3000;

interface Moment {
  unixMs: number;
  /** Of the data so far. */
  endNs: string;
}

/** Runs in the page. A drawing counts as on screen when the frame after it begins. */
async function watchDrawing(durationMs: number): Promise<Moment[]> {
  const canvas = document.querySelector<HTMLElement>('#timeline')!;
  const shown: Moment[] = [];
  new MutationObserver(() => {
    const endNs = canvas.dataset.drawnEndNs!;
    requestAnimationFrame(() => shown.push({ unixMs: Date.now(), endNs }));
  }).observe(canvas, { attributeFilter: ['data-drawn-end-ns'] });
  await new Promise((done) => setTimeout(done, durationMs));
  return shown;
}

/** Timed from the moment a batch leaves its sender, which is before it reaches the server. */
export async function measureLive(browser: Browser, server: Server): Promise<void> {
  const name = `simulated-live-${Date.now()}`;
  const page = await newTab(browser);
  const load = server.startLoad(name, '--live', '--slices=100000000');
  const sent: Moment[] = [];
  const lines = createInterface(load.stdout).on('line', (line) => {
    const [, unixNs, endNs] = /^sent (\d+) (\d+)$/.exec(line) ?? [];
    if (endNs) sent.push({ unixMs: Number(unixNs) / 1e6, endNs });
  });
  try {
    while (sent.length < 10) await once(lines, 'line', { signal: AbortSignal.timeout(60_000) });
    await visit(page, `${server.url}?capture=${name}`);
    const startMs = Date.now();
    const shown = await page.evaluate(watchDrawing, WATCH_MS + TAIL_MS);
    const delays = sent
      .filter(({ unixMs }) => unixMs > startMs && unixMs < startMs + WATCH_MS)
      .map((batch) => {
        const drawn = shown.find(({ endNs }) => BigInt(endNs) >= BigInt(batch.endNs));
        return (drawn?.unixMs ?? Infinity) - batch.unixMs;
      });
    report('a live slice, from its sender to the screen (ms)', delays, 250);
  } finally {
    await end(load);
    await page.context().close();
    await server.call('DeleteCapture', { capture: name });
  }
}
