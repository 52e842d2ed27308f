// The web app with much to show, and with many clients.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { getPriority, setPriority } from 'node:os';
import type { Browser } from 'playwright-core';
import { onTestFinished } from 'vitest';
import { AuditLog } from '../../src/audit/audit-log.ts';
import { attempt } from '../../src/base/errors.ts';
import { bash, say } from '../../test/support/scripted-model.ts';
import { createWorld, until } from '../../test/support/world.ts';
import { launchBrowser, openPage } from '../../test/web/browser.ts';
import { saveConversation, serve } from '../../test/web/served.ts';
import { type Figure, median, ms, type World } from '../timing.ts';

const RUNS = 5;
const STEPS = 150;
const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, n) => make(n));

/** Chromium resets its own priority, and would not share in a `nice` given to the benchmark. */
async function sharePriority(browser: Browser): Promise<void> {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send('SystemInfo.getProcessInfo');
  const threads = processInfo.flatMap(({ id }) => attempt(() => readdirSync(`/proc/${id}/task`)) ?? []);
  for (const thread of threads) attempt(() => setPriority(Number(thread), getPriority()));
  // It also has a session of its own, and Linux shares the cores among sessions first.
  const main = processInfo.find(({ type }) => type === 'browser');
  attempt(() => writeFileSync(`/proc/${main?.id}/autogroup`, String(getPriority())));
}

/** From the start of a page load to the frame after each selector matches. Each run has a new server and no cache. */
async function opening(browser: Browser, world: World, route: string, ...selectors: string[]): Promise<number[]> {
  const runs: number[][] = [];
  for (let run = 0; run < RUNS; run++) {
    const server = await serve(world);
    const page = await openPage(browser, `${server.origin}/icon.svg`);
    await page.addInitScript(`sessionStorage.token = '${server.token}';
      window.shown = Promise.all(${JSON.stringify(selectors)}.map((selector) => new Promise(function look(done) {
        requestAnimationFrame(() => document.querySelector(selector) ? setTimeout(() => done(performance.now())) : look(done));
      })))`);
    await sharePriority(browser);
    await page.goto(`${server.origin}/#${route}`, { waitUntil: 'commit' });
    runs.push(await page.evaluate('shown'));
    await page.context().close();
    server.run.child.kill();
    await server.run.done;
  }
  return selectors.map((_, index) => median(runs.map((run) => run[index] ?? Number.NaN)));
}

async function longConversation(browser: Browser): Promise<Figure[]> {
  const world = await createWorld();
  const label = { provider: 'scripted', model: 'scripted', location: 'device' };
  const step = (n: number): object[] => [
    {
      type: 'model.replied',
      ...label,
      calls: [],
      text: `Step **${n}** calls \`run\`:\n\n\`\`\`js\nrun(${n});\n\`\`\``,
    },
    { type: 'tool.started', id: `${n}`, name: 'bash', summary: 'npm test', level: 1 },
    { type: 'tool.finished', id: `${n}`, name: 'bash', status: 'ok', output: 'a line of output\n'.repeat(60) },
  ];
  const turn = { type: 'turn.started', turn: 1, task: 'Go', time: new Date() };
  const result = { type: 'result', outcome: 'done', changed: [] };
  saveConversation(world, 'long', [turn, ...times(1666, step).flat(), result]);
  const [shown = 0] = await opening(browser, world, '/work/long', '.verdict');
  return [ms('open a conversation of 5,000 events', shown)];
}

async function largeDiff(browser: Browser): Promise<Figure[]> {
  const source = times(5000, (n) => `export const value${n} = compute('before', ${n});\n`).join('');
  const world = await createWorld({ files: { 'big.ts': source } });
  const { result } = await world.exec([bash('sed -i s/before/after/ big.ts')]);
  const [shown = 0] = await opening(browser, world, `/review/${result.session}`, 'ins.code');
  return [ms('open a diff of 10,000 lines', shown)];
}

async function longLog(browser: Browser): Promise<Figure[]> {
  const world = await createWorld();
  const log = new AuditLog(world.home);
  const row = {
    workspace: world.project,
    session: null,
    task: 'Go',
    kind: 'tool',
    name: 'bash',
    risk_level: 1,
  } as const;
  const rest = { approval: 'auto', result: 'ok', model: null, inference_location: null, destination: null };
  for (let n = 0; n < 100_000; n++) log.append({ ...row, ...rest, detail: `echo ${n}`, external_data_shared: false });
  log.close();
  const [rows = 0, chain = 0] = await opening(browser, world, '/audit', '.audit-row', '.callout.good');
  return [ms('open an audit log of 100,000 rows', rows), ms('the same, until its whole chain is checked', chain)];
}

/** A task that `readers` keep up with. With none, it prints 30 MB: more than the sockets of `stalled` ones hold. */
async function watched(readers: number, stalled: number): Promise<{ time: number; peak: number; missed: number }> {
  const world = await createWorld();
  const server = await serve(world);
  const steps = times(STEPS, (n) => bash(`seq -f '${n} %0200g' ${readers > 0 ? 10 : 1000}`));
  let attached = false;
  let [start, end] = [0, 0];
  const first = async (): Promise<object> => {
    await until(() => attached);
    start = performance.now();
    return bash('true');
  };
  const last = (): object => {
    end = performance.now();
    return say('Done.');
  };
  world.model.play([first, ...steps, last]);
  const { session } = (await server.post('/sessions', { type: 'task', prompt: 'Go' })).json;
  const streams = await Promise.all(times(readers + stalled, (n) => server.follow(session, { stalled: n >= readers })));
  attached = true;
  await until(() => end > 0);
  const peak = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${server.run.child.pid}/status`, 'utf8'))?.[1]) / 1024;
  for (const stream of streams.slice(readers)) stream.resume();
  await Promise.all(streams.map((stream) => stream.next('result')));

  const { text } = await server.send(`/api/sessions/${session}/export?format=jsonl`);
  const isLive = ({ type }: { type: string }): boolean => /^(?:model.started|text.delta|tool.output)$/.test(type);
  const lines = (events: object[]): string => events.map((event) => `${JSON.stringify(event)}\n`).join('');
  const wrong = streams.filter(
    ({ events }) =>
      lines(events.filter((event) => !isLive(event))) !== text || lines(events) !== lines(streams[0]?.events ?? []),
  );
  server.run.child.kill();
  return { time: end - start, peak, missed: wrong.length };
}

async function clients(): Promise<Figure[]> {
  const runs = [];
  for (let run = 0; run < 3; run++) runs.push({ alone: await watched(0, 0), stalled: await watched(0, 1) });
  const many = await watched(50, 0);
  const missed = [many, ...runs.map(({ stalled }) => stalled)].reduce((sum, run) => sum + run.missed, 0);
  return [
    { figure: 'clients that missed or doubled an event, of 50 at once and 3 that stalled', value: missed, unit: '' },
    ms(`${STEPS} commands with 30 MB of output, no client`, median(runs.map(({ alone }) => alone.time))),
    ms('the same, with a stalled client', median(runs.map(({ stalled }) => stalled.time))),
    { figure: 'peak memory, no client', value: median(runs.map(({ alone }) => alone.peak)), unit: 'MiB' },
    { figure: 'peak memory, a stalled client', value: median(runs.map(({ stalled }) => stalled.peak)), unit: 'MiB' },
  ];
}

export default async function web(): Promise<Figure[]> {
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const figures = [await longConversation(browser), await largeDiff(browser), await longLog(browser)];
  return [...figures.flat(), ...(await clients())];
}
