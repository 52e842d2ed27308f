import type { SlashCommand } from './command.ts';
import { compact, context } from './context.ts';
import { clear, exit, sessions } from './conversations.ts';
import { help, reasoning } from './help.ts';
import { model } from './model.ts';
import { audit, permissions } from './records.ts';
import { diff, redo, rewind, undo } from './review.ts';
import { fix, init, plan } from './tasks.ts';
import { web } from './web.ts';

/** In the order of `/help`. A command reaches the live conversation as `chat.session`. */
export const COMMANDS: readonly SlashCommand[] = [
  help,
  fix,
  plan,
  diff,
  undo,
  redo,
  rewind,
  model,
  permissions,
  context,
  compact,
  reasoning,
  sessions,
  audit,
  web,
  init,
  clear,
  exit,
];
