import type { UserCommand } from '../../../app/extensions/user-commands.ts';
import type { SlashCommand } from './command.ts';

/** Those of the user's own commands whose names are free. */
export function savedCommands(saved: readonly UserCommand[], builtIn: readonly SlashCommand[]): SlashCommand[] {
  return saved
    .filter(({ name }) => !builtIn.some((command) => command.name === name))
    .map(({ name, description, hint, promptFor }) => ({
      name,
      argument: hint || '[words]',
      summary: description,
      talks: true,
      // Only what was typed can attach a file.
      run: (chat, words) => chat.prompt(promptFor(words), words),
    }));
}
