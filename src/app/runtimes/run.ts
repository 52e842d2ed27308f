import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import type { StopReason } from '@agentclientprotocol/sdk';
import * as z from 'zod/mini';
import { Failure, messageOf, UsageError } from '../../base/errors.ts';
import { type AcpHost, promptAgent } from '../../links/runtimes/acp-client.ts';
import { type Ask, RELAYED_MODEL, serveRelay } from '../../links/runtimes/relay.ts';
import type { Launch } from '../../links/runtimes/runtime.ts';
import type { Model } from '../../models/model.ts';
import type { Ending } from '../../protocol/events.ts';
import type { ServiceSpec } from '../../protocol/service.ts';
import type { Tool } from '../../tools/tool.ts';
import type { Parts } from '../assemble.ts';
import { admit, type Guest } from '../runtimes.ts';
import { relayedModel } from './relayed-model.ts';
import { type Exclusive, gatedRequests } from './requests.ts';

const MAX_ANSWER = 1024 * 1024;
const LAST_LINES = 8;

/** The agent's side of the wall: a throw-away home, and a port on its own loopback at which we answer for the model. */
function furnish(launch: Launch, window: number, ask: Ask): ServiceSpec['furnish'] {
  return ({ listener, tmp, hostTmp }) => {
    const key = randomBytes(24).toString('hex');
    serveRelay(listener, key, ask);
    const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/v1`;
    const { env, files = {} } = launch.configure({ url, key, name: RELAYED_MODEL, window });
    mkdirSync(join(hostTmp, 'home'));
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(hostTmp, 'home', name)), { recursive: true });
      writeFileSync(join(hostTmp, 'home', name), text);
    }
    const home = join(tmp, 'home');
    return { ...env, HOME: home, XDG_DATA_HOME: join(home, '.local/share'), XDG_CACHE_HOME: join(home, '.cache') };
  };
}

type Reporter = Pick<AcpHost, 'onText' | 'onCallEnded'> & { end(): void };

/** Shows the agent's words as they come, and logs what it says that it did. `end` saves the words. */
function reporter(
  { conversation, redactor, trail }: Parts,
  { name }: Guest,
  { label }: Model,
  running: AbortController,
): Reporter {
  const live = redactor.stream();
  const show = (text: string): void => void (text && conversation.emit({ type: 'text.delta', text }));
  let answer = '';
  const onText = (text: string): void => {
    if (answer.length > MAX_ANSWER) return;
    answer += text;
    show(live.push(text));
  };
  return {
    onText,
    onCallEnded({ title, rawInput, status }): void {
      if (answer && !answer.endsWith('\n')) onText('\n');
      const detail = `${title}\n${JSON.stringify(rawInput ?? {})}`;
      try {
        trail.record({ kind: 'tool', name, detail, risk_level: 1, approval: 'none', result: `reported ${status}` });
      } catch (error) {
        running.abort(error);
      }
    },
    end(): void {
      show(live.end());
      if (answer) conversation.emit({ type: 'model.replied', text: answer, calls: [], ...label });
    },
  };
}

async function drive(parts: Parts, guest: Guest, task: string, model: Model, outer: AbortSignal): Promise<StopReason> {
  const { sandbox, workspace, project } = parts;
  const running = new AbortController();
  const signal = AbortSignal.any([outer, running.signal]);
  let queue: Promise<unknown> = Promise.resolve();
  const exclusive: Exclusive = (work) => {
    const result = queue.then(() => signal.throwIfAborted()).then(work);
    queue = result.catch((error: unknown) => running.abort(error));
    return result;
  };
  const committed = workspace.committedSecrets().map((path) => join(project.root, path));
  const service = await sandbox.startService({
    name: guest.name,
    argv: [guest.program, ...guest.launch.args],
    cwd: project.cwd,
    writes: true,
    asJob: true,
    hideCommitted: committed.length > 0 ? committed : undefined,
    furnish: furnish(guest.launch, model.facts.window, relayedModel(parts, exclusive, running)),
  });
  const heard = reporter(parts, guest, model, running);
  const stop = (): Promise<void> => service.stop();
  signal.addEventListener('abort', stop);
  try {
    signal.throwIfAborted();
    return await promptAgent(
      service,
      { cwd: project.cwd, task },
      { ...gatedRequests(parts, exclusive, signal), ...heard },
    );
  } catch (error) {
    signal.throwIfAborted();
    await stop();
    const said = (await service.ended).stderr.trim().split('\n').slice(-LAST_LINES).join('\n');
    throw new Failure(`${guest.title} did not finish: ${messageOf(error)}\n${said}`.trim());
  } finally {
    // What it left waiting is dropped, and it is gone before its changes are counted.
    running.abort(new Failure(`${guest.title} has finished.`));
    await Promise.all([stop(), queue]);
    heard.end();
  }
}

/** Has another agent do a task. To the gate and to undo, its whole run is one command. */
export async function runGuest(parts: Parts, name: string, task: string, signal: AbortSignal): Promise<Ending> {
  const { gate, models, sandbox, workspace, conversation, redactor } = parts;
  const guest = admit(parts, name);
  await workspace.survey();
  const problem = await sandbox.problem();
  if (problem !== undefined) throw new UsageError(`${guest.title} runs only in a sandbox. ${problem}`);
  conversation.emit({ type: 'message', from: 'user', text: task });
  models.rewind();
  const model = await models.open(signal);

  let stopped: StopReason | undefined;
  const tool: Tool = {
    name: 'runtime',
    description: '',
    schema: z.object({}),
    plan: () => ({
      summary: [guest.program, ...guest.launch.args].join(' '),
      effects: [{ kind: 'command', text: guest.program }],
      async run() {
        stopped = await drive(parts, guest, redactor.redact(task), model, signal);
        return { output: `${guest.title} stopped: ${stopped}`, failed: stopped !== 'end_turn' };
      },
    }),
  };
  const { status, output } = await gate.call({ id: `runtime_${name}`, name: tool.name, arguments: '{}' }, signal, [
    tool,
  ]);
  if (status === 'refused') return { outcome: 'blocked', reason: `${guest.title} was not started. ${output}` };
  if (stopped === 'end_turn') return { outcome: 'done', reason: `${guest.title} finished.` };
  return { outcome: stopped?.startsWith('max_') ? 'limit' : 'error', reason: output };
}
