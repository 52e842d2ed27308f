import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { attempt, Refusal } from '../../base/errors.ts';
import { isPlainObject } from '../../config/loosening.ts';
import type { Config } from '../../config/schema.ts';
import type { Finished } from '../../gate/gate.ts';
import { commandEffect, runCommand } from '../../tools/command.ts';
import type { Plan } from '../../tools/tool.ts';
import type { Parts } from '../assemble.ts';
import { callOwnTool } from '../own-call.ts';

type Hook = Config['hooks'][string] & { name: string };

/** What a hook reads on its standard input. */
interface Subject {
  tool: string;
  arguments: unknown;
  result?: Pick<Finished, 'status' | 'output'>;
}

const TOOL = 'hook';
const MAX_OUTPUT = 4000;

function hooksFor({ config }: Parts, when: Hook['when'], tool: string): Hook[] {
  if (tool === TOOL) return [];
  const hooks = Object.entries(config.hooks).map(([name, hook]) => ({ ...hook, name }));
  return hooks.filter(
    (hook) => hook.when === when && (hook.tools?.some((name) => name.toLowerCase() === tool.toLowerCase()) ?? true),
  );
}

/** Anything but a clean exit refuses the call: also a hook that is missing, too slow, or itself refused. */
export async function runBefore(parts: Parts, tool: string, args: unknown, signal: AbortSignal): Promise<void> {
  for (const hook of hooksFor(parts, 'before', tool)) {
    const { status, output } = await runHook(parts, hook, { tool, arguments: args }, signal);
    signal.throwIfAborted();
    if (status === 'refused')
      throw new Refusal(`The user's hook ${hook.name} must pass first, and could not run: ${output}`);
    if (status === 'failed') throw new Refusal(`The user's hook ${hook.name} refused this call:\n${output}`);
  }
}

/** The model hears of a hook that failed or changed a file. */
export async function runAfter(
  parts: Parts,
  args: unknown,
  finished: Finished,
  signal: AbortSignal,
): Promise<Finished> {
  const subject = {
    tool: finished.name,
    arguments: args,
    result: { status: finished.status, output: finished.output },
  };
  let { output, changed } = finished;
  for (const hook of hooksFor(parts, 'after', finished.name)) {
    if (signal.aborted) break;
    const ran = await runHook(parts, hook, subject, signal);
    if (ran.status !== 'ok')
      output += `\n[The call was made, but the user's hook ${hook.name} did not pass:]\n${ran.output}`;
    if (!ran.changed?.length) continue;
    output += `\n[The user's hook ${hook.name} then changed ${ran.changed.slice(0, 10).join(', ')}.]`;
    changed = [...new Set([...(changed ?? []), ...ran.changed])];
  }
  return { ...finished, output, changed };
}

function runHook(parts: Parts, hook: Hook, subject: Subject, signal: AbortSignal): Promise<Finished> {
  const tool = { name: TOOL, description: '', schema: z.object({}), plan: () => planHook(parts, hook, subject) };
  return callOwnTool(parts.gate, tool, {}, signal);
}

async function planHook(parts: Parts, hook: Hook, subject: Subject): Promise<Plan> {
  const { commands, sandbox, workspace, redactor, project, config } = parts;
  const summary = `${hook.name} (${hook.when} ${subject.tool}): ${hook.command.join(' ')}`;
  const given = isPlainObject(subject.arguments) ? subject.arguments.path : undefined;
  const path = typeof given === 'string' ? attempt(() => workspace.access.resolve(given, 'read')) : undefined;
  return {
    summary,
    effects: [await commandEffect(commands, summary)],
    async run(permit) {
      const file = `hook-${randomUUID()}.json`;
      const onHost = join(sandbox.hostTmp, file);
      writeFileSync(onHost, `${JSON.stringify(redactor.redactAll(subject))}\n`, { flag: 'wx' });
      try {
        // The shell only connects the input. It reads no word of the hook's or of the call's as code.
        const argv = ['sh', '-c', 'exec "$@" < "$0"', join(await sandbox.tmp(), file), ...hook.command];
        const job = { argv, cwd: project.root, env: { BUGBUSTER_TOOL: subject.tool, BUGBUSTER_PATH: path ?? '' } };
        const outputLimit = Math.min(permit.outputLimit, MAX_OUTPUT);
        const seconds = hook.timeout ?? config.tools.bash_timeout;
        const { output, failed } = await runCommand(commands, job, seconds, { ...permit, outputLimit });
        return { output, failed };
      } finally {
        rmSync(onHost, { force: true, recursive: true });
      }
    },
  };
}
