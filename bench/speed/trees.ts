// What the sandbox and undo cost as a project grows.
import { join } from 'node:path';
import { bash, search } from '../../test/support/scripted-model.ts';
import { createWorld } from '../../test/support/world.ts';
import { type Figure, fill, median, ms, timed, type World } from '../timing.ts';

const SIZES = (process.env.BENCH_FILES ?? '200,50000,500000').split(',').map(Number);
const EXEC = ['exec', '--json', 'Go'];

async function measure(name: string, world: World): Promise<Figure[]> {
  const commands = (run: number): object[] => Array.from({ length: 20 }, (_, n) => bash(`echo ${run} > trace${n}`));
  const first = await timed(world, EXEC, commands(0));
  const later = [];
  for (const run of [1, 2, 3]) later.push(await timed(world, EXEC, commands(run)));
  const undo = await timed(world, ['undo']);
  const searched = await timed(world, EXEC, [search({ pattern: 'warm' }), search({ pattern: 'value199 ' })]);
  return [
    ms(`${name}: first request, in the very first run`, first.firstRequest),
    ms(`${name}: first request, later`, median(later.map(({ firstRequest }) => firstRequest))),
    ms(`${name}: 20 commands, the very first run`, first.total),
    ms(`${name}: 20 commands, a later run`, median(later.map(({ total }) => total))),
    ms(`${name}: one command`, median(later.flatMap(({ steps }) => steps))),
    ms(`${name}: undo`, undo.total),
    ms(`${name}: search`, searched.steps[1] ?? Number.NaN),
    { figure: `${name}: peak memory`, value: Math.max(first.peak, ...later.map(({ peak }) => peak)), unit: 'MiB' },
  ];
}

export default async function trees(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const files of SIZES) {
    const world = await createWorld();
    fill(world.project, files);
    figures.push(...(await measure(`${files} files`, world)));
  }
  const world = await createWorld();
  const checkout = join(import.meta.dirname, '../..');
  world.sh(`git clone -q --no-hardlinks "${checkout}" . && cp -r "${checkout}/node_modules" .`);
  return [...figures, ...(await measure('this repository with its dependencies', world))];
}
