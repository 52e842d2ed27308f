import * as z from 'zod/mini';
import { commandLine } from '../base/command-line.ts';
import { Refusal } from '../base/errors.ts';
import { type CommandContext, commandEffect, readCommandIn, runCommand } from './command.ts';
import type { Tool } from './tool.ts';

export interface NamedCommand {
  argv: readonly string[];
  cwd: string;
  /** Why it cannot run, such as a variable that is not set. */
  problem?: string;
}

const schema = z.object({ name: z.string() });

/** Runs a command by its name. The model adds nothing to its argv, and no shell reads it. */
export function runCommandTool(
  context: CommandContext,
  commands: ReadonlyMap<string, NamedCommand>,
  seconds: number,
): Tool<z.infer<typeof schema>> {
  const names = [...commands.keys()].join(', ') || 'none; the user can add some under `commands`';
  return {
    name: 'run_command',
    description: `Run one of the project's commands in a sandbox. Names: ${names}.`,
    schema,
    async plan({ name }) {
      const command = commands.get(name);
      if (!command) throw new Refusal(`There is no command named ${name.slice(0, 100)}. Names: ${names}.`);
      if (command.problem) throw new Refusal(`Tell the user: ${command.problem}`);
      // This text is only read for its effects, and shown.
      const summary = commandLine(command.argv);
      const reading = await readCommandIn({ ...context, cwd: command.cwd }, summary);
      return {
        summary,
        effects: [await commandEffect(context, summary), ...reading.effects],
        run: (permit) => runCommand(context, { ...command, env: reading.env, reading }, seconds, permit),
      };
    },
  };
}
