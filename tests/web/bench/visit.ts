import type { Browser, Page } from 'playwright-core';

export const SCREEN = { width: 1920, height: 1080 };

/** A tab with an empty cache. */
export async function newTab(browser: Browser): Promise<Page> {
  const context = await browser.newContext({ viewport: SCREEN });
  return context.newPage();
}

/** Gives the milliseconds from the start of navigation until every visible row is drawn. */
export async function visit(page: Page, url: string): Promise<number> {
  await page.goto(url, { waitUntil: 'commit' });
  return page.evaluate(
    () =>
      new Promise<number>((resolve, reject) => {
        setTimeout(() => reject(new Error('No timeline was drawn in a minute.')), 60_000);
        new PerformanceObserver((marks) => {
          const [mark] = marks.getEntriesByName('timeline-drawn');
          if (mark) resolve(mark.startTime);
        }).observe({ type: 'mark', buffered: true });
      }),
  );
}
