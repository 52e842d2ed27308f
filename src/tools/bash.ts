import * as z from 'zod/mini';
import { Refusal } from '../base/errors.ts';
import { REDACTION_MARK } from '../secrets/redactor.ts';
import { type CommandContext, commandEffect, runCommand } from './command.ts';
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
      const job = { argv: ['bash', '-c', command], cwd: context.cwd };
      return {
        summary: command,
        effects: [await commandEffect(context, command)],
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
