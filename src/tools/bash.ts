import * as z from 'zod/mini';
import { Refusal } from '../base/errors.ts';
import type { Effect } from '../protocol/effects.ts';
import { isAllowed } from '../protocol/hosts.ts';
import { REDACTION_MARK } from '../secrets/redactor.ts';
import { type CommandContext, commandEffect, readCommandIn, runCommand } from './command.ts';
import type { Tool } from './tool.ts';

/** Linux takes at most 128 KB in one argument. */
const MAX_COMMAND_BYTES = 120_000;
const MAX_SECONDS = 86_400;

const schema = z.object({
  command: z.string(),
  timeout: z.optional(z.number().check(z.positive())),
  background: z.optional(z.boolean()),
});

export function bashTool(context: CommandContext, defaultSeconds: number): Tool<z.infer<typeof schema>> {
  return {
    name: 'bash',
    description: 'Run a shell command in a sandbox. timeout is in seconds.',
    schema,
    async plan({ command, timeout = defaultSeconds, background }) {
      if (command.includes('\0')) throw new Refusal('A command cannot hold a NUL character.');
      if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
        throw new Refusal('The command is longer than 120 KB. Write it to a file, and run that.');
      }
      if (command.includes(REDACTION_MARK)) {
        throw new Refusal(`${REDACTION_MARK} stands for a secret that you cannot see. Leave it out of commands.`);
      }
      const reading = await readCommandIn(context, command);
      const effects = [await commandEffect(context, command), ...reading.effects];
      if (background && context.sandbox.filtersNetwork) assertStandingHosts(effects, context.security.allowed_hosts);
      const job = { argv: ['bash', '-c', command], cwd: context.cwd, env: reading.env, reading, canAsk: true };
      return {
        summary: command,
        effects,
        async run(permit) {
          if (!background) return runCommand(context, job, Math.min(timeout, MAX_SECONDS), permit);
          const { log, stop } = await context.sandbox.start(job, permit);
          return {
            output: `Started in the background. Read its output with: tail ${log}\nStop it with: ${stop}`,
          };
        },
      };
    },
  };
}

/** An approval ends with its call, which a background job outlasts. */
function assertStandingHosts(effects: readonly Effect[], allowedHosts: readonly string[]): void {
  for (const effect of effects) {
    if (effect.kind !== 'network') continue;
    const missing = effect.hosts.filter((host) => !isAllowed(host, allowedHosts));
    if (missing.length === 0) continue;
    throw new Refusal(
      `A background job reaches only the hosts in security.allowed_hosts, and not ${missing.join(', ')}. ` +
        'Run the part that needs the network in the foreground, with a longer timeout, and the user will be asked.',
    );
  }
}
