import { mkdirSync, writeFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { dirname, join } from 'node:path';
import { AGENTS, type AgentName } from './agents.ts';
import { assertLoopbackOnly, freshPlace, runIn, runTests } from './contained.ts';
import { isFixed, TEST_SECONDS } from './judge.ts';
import { type Exchange, startRelay } from './relay.ts';
import { appendResult, type Result, readResults } from './results.ts';
import { loadTasks, type Part, type Task } from './task.ts';

export interface RunOptions {
  tasks: string;
  out: string;
  scratch: string;
  agent: AgentName;
  program: string;
  server: URL;
  model: string;
  window: number;
  seconds: number;
  part?: Part;
  count?: number;
  maxRuns?: number;
}

const PROBE_MS = 30_000;

function writeJson(file: string, value: unknown): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, JSON.stringify(value, null, 2));
}

/** A server that is down would be recorded as the agent's failure. */
async function assertServing(server: URL): Promise<void> {
  const models = new URL('/v1/models', server);
  const answer = await fetch(models, { signal: AbortSignal.timeout(PROBE_MS) }).catch(() => undefined);
  if (!answer?.ok) throw new Error(`${models} does not answer. Start the model server in this network namespace.`);
  // llama-server answers this only between batches, so what the last run left it with is not charged to the next.
  await fetch(new URL('/slots', server), { signal: AbortSignal.timeout(PROBE_MS) }).catch(() => undefined);
}

async function runTask(task: Task, options: RunOptions): Promise<Result> {
  const { model, window, server } = options;
  const agent = AGENTS[options.agent];
  // The same path for every task: agents put it in their system prompt, which the server then need not read again.
  const work = join(options.scratch, 'bench-work');
  const before = await runTests(freshPlace(work, task.project), task.briefTest ?? task.test, TEST_SECONDS);
  if (before.exitCode === 0) throw new Error(`The tests of ${task.name} pass as it is given, so it is not a task.`);

  await assertServing(server);
  const place = freshPlace(work, task.project);
  const relay = await startRelay(server);
  const briefing = { task, failure: before.output, api: `${relay.url}/v1`, model, window, home: place.home };
  const { args, env, files } = agent.launch(briefing);
  for (const [name, value] of Object.entries(files)) writeJson(join(place.home, name), value);
  const running = runIn(place, [options.program, ...args], options.seconds, env);
  const { output, seconds, timedOut } = await running.finally(relay.close);
  const exchanges = await relay.close();
  const load = loadavg()[0] ?? 0;
  writeJson(join(options.out, options.agent, `${task.name}.json`), { output, exchanges });

  const answered = exchanges.filter(({ inputTokens }) => inputTokens > 0);
  const sum = (key: Exclude<keyof Exchange, 'request' | 'reply'>, among = answered): number =>
    among.reduce((total, exchange) => total + exchange[key], 0);
  return {
    agent: options.agent,
    task: task.name,
    fixed: await isFixed(task, place.project, join(options.scratch, 'bench-judge')),
    claimed: agent.claimsFixed?.(output) ?? null,
    timedOut,
    seconds,
    modelSeconds: sum('seconds', exchanges),
    attempts: exchanges.length,
    answered: answered.length,
    inputTokens: sum('inputTokens'),
    cachedTokens: sum('cachedTokens'),
    outputTokens: sum('outputTokens'),
    load,
  };
}

/** Runs the tasks that have no result yet for this agent, and gives each result once it is saved. */
export async function* runTasks(options: RunOptions): AsyncGenerator<Result> {
  assertLoopbackOnly();
  const tasks = loadTasks(options.tasks, options.part).slice(0, options.count);
  if (tasks.length === 0) throw new Error(`${options.tasks} holds no such task. See docs/fix-rate.md for the layout.`);
  const done = new Set(readResults(options.out).flatMap(({ agent, task }) => (agent === options.agent ? [task] : [])));
  for (const task of tasks.filter(({ name }) => !done.has(name)).slice(0, options.maxRuns)) {
    const result = await runTask(task, options);
    appendResult(options.out, result);
    yield result;
  }
}
