// Large files, long conversations and a long audit log.
import { edit, read } from '../../test/support/scripted-model.ts';
import { createWorld } from '../../test/support/world.ts';
import { type Figure, median, ms, timed } from '../timing.ts';

const EXEC = ['exec', '--json', 'Go'];

async function largeFile(megabytes: number): Promise<Figure> {
  const filler = 'const line = "some ordinary source text";\n'.repeat(megabytes * 12_000);
  const world = await createWorld({ files: { big: `${filler}count 0\n${filler}` } });
  const edits = Array.from({ length: 7 }, (_, n) => edit('big', `count ${n}`, `count ${n + 1}`));
  return ms(`an edit of a ${megabytes} MB file`, median((await timed(world, EXEC, edits)).steps));
}

async function longRun(steps: number): Promise<Figure[]> {
  const world = await createWorld({ files: { a: 'count 0\n' }, config: { provider: { context_window: 32_768 } } });
  const script = Array.from({ length: steps / 2 }, (_, n) => [
    read('a'),
    edit('a', `count ${n}\n`, `count ${n + 1}\n`),
  ]);
  const run = await timed(world, EXEC, script.flat());
  const name = `${steps} steps`;
  return [
    ms(`${name}: one of the first 500`, median(run.steps.slice(0, 500))),
    ms(`${name}: one of the last 500`, median(run.steps.slice(-500))),
    { figure: `${name}: peak memory`, value: run.peak, unit: 'MiB' },
    ms(`${name}: resume, to the first request`, (await timed(world, [...EXEC, '--continue'])).firstRequest),
    ms(`${name}: audit verify, ${4 * steps} rows`, (await timed(world, ['audit', 'verify'])).total),
    ms(`${name}: audit list --json`, (await timed(world, ['audit', 'list', '--json'])).total),
    ms(`${name}: audit list --external`, (await timed(world, ['audit', 'list', '--external'])).total),
  ];
}

export default async function longRuns(): Promise<Figure[]> {
  return [await largeFile(1), await largeFile(10), ...(await longRun(1000)), ...(await longRun(10_000))];
}
