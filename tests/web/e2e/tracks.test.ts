import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fromBinary } from '@bufbuild/protobuf';
import { TimelineRequestSchema } from '@proto/query';
import { at, SMALL_TRACE } from '../support/trace';
import { eventually, holds, setUp, shows, type Viewer } from '../support/viewer';

const site = setUp(async (server) => {
  await server.importText('small', SMALL_TRACE);
  await server.load('many', '--slices=50000', '--tracks=5000', '--gpus=8');
});

const STREAMS = ['stream 7', 'stream 8', 'stream 9'];
const belowHost = ({ page }: Viewer) => page.locator('.name:not(.host) .title');

test('tracks are grouped, and groups and lanes collapse', async () => {
  const viewer = await site.open('?capture=small');
  await holds(belowHost(viewer), ['GPU 0', ...STREAMS, 'trainer', 'main thread']);
  await viewer.button(/^GPU 0/).click();
  await holds(belowHost(viewer), ['GPU 0', 'trainer', 'main thread']);
  await viewer.button(/^main thread/).click();
  await shows(viewer.row('main thread'), /1 of 2 lanes/);
  await viewer.button('Collapse all').click();
  await holds(belowHost(viewer), ['GPU 0', 'trainer']);
  await viewer.press('c');
  await holds(belowHost(viewer), ['GPU 0', ...STREAMS, 'trainer', 'main thread']);
});

test('a filter keeps the tracks that match, with their groups', async () => {
  const viewer = await site.open('?capture=small');
  const filter = viewer.page.getByLabel('Filter tracks');
  await filter.fill('gpu STREAM 8');
  await holds(belowHost(viewer), ['GPU 0', 'stream 8']);
  await viewer.hover('stream 8', at(200));
  await shows(viewer.tooltip, /softmax/);
  await filter.fill('nothing');
  await shows(viewer.page.getByRole('main'), /No track matches/);
});

test('a pinned track goes to the top, and stays when its group collapses', async () => {
  const viewer = await site.open('?capture=small');
  await viewer.button('Pin stream 8').click();
  await viewer.press('c');
  await holds(belowHost(viewer), ['stream 8', 'GPU 0', 'trainer']);
  await viewer.hover('stream 8', at(200));
  await shows(viewer.tooltip, /softmax/);
  await viewer.button('Unpin stream 8').click();
  await holds(belowHost(viewer), ['GPU 0', 'trainer']);
});

test('of 5,000 tracks only those near the screen are fetched or in the page', async () => {
  const viewer = await site.open('?capture=many');
  await viewer.button(/^Pin /).first().click();
  const pinned = await viewer.titles.first().innerText();
  const fetched = new Set<number>();
  viewer.page.on('request', (request) => {
    if (!request.url().endsWith('/Timeline')) return;
    for (const id of fromBinary(TimelineRequestSchema, request.postDataBuffer()!).trackIds)
      fetched.add(id);
  });
  const { tracks } = await site.server.call<{ tracks: { track: { id: number; name: string } }[] }>(
    'ListTracks',
    {
      capture: 'many',
    },
  );
  const last = tracks.at(-1)!.track;
  await viewer.canvas.hover();
  await viewer.page.mouse.wheel(0, 1e6);
  await eventually(async () => assert.equal(await viewer.titles.last().innerText(), last.name));
  await viewer.settled();
  assert.equal(await viewer.titles.first().innerText(), pinned);
  await shows(viewer.page.locator('.context'), /simulated › GPU 7/);
  assert.ok((await viewer.titles.count()) < 50);
  assert.ok(fetched.has(last.id) && fetched.size < 1000, `${fetched.size} were fetched`);
});
