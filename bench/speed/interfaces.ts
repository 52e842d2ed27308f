// The same work through the command line, the API, MCP and the library.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { openAgent } from 'bugbuster-code';
import { onTestFinished } from 'vitest';
import { connect } from '../../test/mcp/serving.ts';
import { bash, edit, read, say } from '../../test/support/scripted-model.ts';
import { createWorld } from '../../test/support/world.ts';
import { saveConversation, serve } from '../../test/web/served.ts';
import { type Figure, fill, median, ms, stopwatch, timed, type World } from '../timing.ts';

const SIZES = (process.env.BENCH_FILES ?? '5000,50000').split(',').map(Number);
const RUNS = 5;
const FILE = 'counter.txt';

interface Step {
  calls: { name: string; args: object }[];
}

/** One way in, once it is open. */
interface Door {
  task(steps: Step[]): Promise<unknown>;
  undo?(): Promise<unknown>;
}

function expectDone({ outcome, changed }: { outcome: string; changed: string[] }): void {
  if (outcome !== 'done' || changed.length === 0) throw new Error(`the task ended as ${outcome}`);
}

const DOORS: Record<string, (world: World) => Promise<Door>> = {
  'command line': async (world) => ({
    task: (steps) => timed(world, ['exec', '--json', 'Go'], steps),
    undo: () => timed(world, ['undo']),
  }),
  async API(world) {
    const server = await serve(world);
    world.model.play([]);
    const { session, stream } = await server.task();
    let turns = 1;
    await stream.next('result');
    return {
      async task(steps) {
        world.model.play([...steps, say('Done.')]);
        await server.post(`/sessions/${session}/turns`, { type: 'task', prompt: 'Go' });
        expectDone(await stream.next('result', ++turns));
      },
      async undo() {
        const { status, text } = await server.post(`/sessions/${session}/undo`, {});
        if (status !== 200) throw new Error(text);
      },
    };
  },
  async MCP(world) {
    const { use } = await connect(world);
    return {
      async task(steps) {
        for (const { name, args } of steps.flatMap(({ calls }) => calls)) {
          const { text, isError } = await use(name, args);
          if (isError) throw new Error(text);
        }
      },
    };
  },
  async library(world) {
    const agent = await openAgent({ dir: world.project, env: world.env });
    onTestFinished(agent.close);
    return {
      async task(steps) {
        world.model.play([...steps, say('Done.')]);
        expectDone(await agent.run('Go'));
      },
      undo: agent.undo,
    };
  },
};

async function through(name: string, open: (world: World) => Promise<Door>, world: World): Promise<Figure[]> {
  const [opening, door] = await stopwatch(() => open(world));
  const tasks: number[] = [];
  const undos: number[] = [];
  for (let run = 0; run <= RUNS; run++) {
    world.write({ [FILE]: 'count 0\n' });
    const steps = Array.from({ length: 10 }, (_, n) => [
      read(FILE),
      edit(FILE, `count ${n}\n`, `count ${n + 1}\n`),
      bash(`echo ${run} > trace${n}`),
    ]);
    tasks.push((await stopwatch(() => door.task(steps.flat())))[0]);
    if (door.undo) undos.push((await stopwatch(door.undo))[0]);
  }
  return [
    ms(`${name}: opening, and a first 30 steps`, opening + (tasks.shift() ?? Number.NaN)),
    ms(`${name}: 30 steps`, median(tasks)),
    ...(door.undo ? [ms(`${name}: undo`, median(undos))] : []),
  ];
}

async function manyConversations(count: number): Promise<Figure[]> {
  const world = await createWorld();
  const start = { type: 'turn.started', turn: 1, task: 'A task', time: new Date() };
  const said = Array(100).fill({ type: 'message', from: 'user', text: 'some words '.repeat(100) });
  for (let n = 0; n < count; n++) saveConversation(world, `conversation-${n}`, [start, ...said]);
  const server = await serve(world);
  const name = `${count} conversations of 100 KB`;
  return [
    ms(`${name}: sessions list`, (await timed(world, ['sessions', 'list'])).total),
    ms(`${name}: list, through the API`, (await stopwatch(() => server.get('/sessions')))[0]),
    ms(`${name}: search, through the API`, (await stopwatch(() => server.get('/sessions?q=nowhere')))[0]),
    ms(`${name}: --continue, to the first request`, (await timed(world, ['exec', '--continue', 'Go'])).firstRequest),
  ];
}

async function importingTheLibrary(): Promise<Figure> {
  const script =
    "const start = performance.now(); await import('bugbuster-code'); console.log(performance.now() - start)";
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], {
    cwd: import.meta.dirname,
  });
  return ms('importing the library', Number(stdout));
}

export default async function interfaces(): Promise<Figure[]> {
  const figures = [await importingTheLibrary()];
  for (const files of SIZES) {
    const world = await createWorld({ config: { mcp_serve: { enabled: true } } });
    fill(world.project, files);
    await timed(world, ['exec', '--json', 'Go'], [bash('true')]);
    for (const [name, open] of Object.entries(DOORS))
      figures.push(...(await through(`${files} files, ${name}`, open, world)));
  }
  return [...figures, ...(await manyConversations(200)), ...(await manyConversations(2000))];
}
