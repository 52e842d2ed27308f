import type { Conversation } from '../agent/conversation.ts';
import type { Config } from '../config/schema.ts';
import { bashTool } from '../tools/bash.ts';
import type { CommandContext } from '../tools/command.ts';
import { editTool } from '../tools/edit.ts';
import type { FileContext } from '../tools/file-context.ts';
import { readTool } from '../tools/read.ts';
import { type NamedCommand, runCommandTool } from '../tools/run-command.ts';
import { searchTool } from '../tools/search.ts';
import type { Tool } from '../tools/tool.ts';
import { writeTool } from '../tools/write.ts';
import type { FileAccess } from '../workspace/file-access.ts';
import type { LanguageHelp } from './language-servers.ts';

const STRICT_FILE_BYTES = 256 * 1024;

export function maxFileSize({ tools, security }: Config): number {
  return Math.min(tools.max_file_size, security.profile === 'strict' ? STRICT_FILE_BYTES : Number.POSITIVE_INFINITY);
}

/** The tools that the model is offered. */
export function toolsFor(
  config: Config,
  access: FileAccess,
  commands: CommandContext,
  conversation: Conversation,
  named?: ReadonlyMap<string, NamedCommand>,
  languages?: LanguageHelp,
): Tool[] {
  const strict = config.security.profile === 'strict';
  const files: FileContext = {
    access,
    redactor: commands.redactor,
    maxFileSize: maxFileSize(config),
    checkChange: languages?.checkChange,
    seen: {
      get: (path) => conversation.transcript.seen.get(path),
      set: (path, fingerprint) => conversation.emit({ type: 'file.seen', path, fingerprint }),
    },
  };
  const fileTools = [readTool(files), writeTool(files), editTool(files), searchTool(files)];
  return [
    ...fileTools,
    ...(strict ? [] : [bashTool(commands, config.tools.bash_timeout)]),
    ...(named ? [runCommandTool(commands, named, config.tools.test_timeout)] : []),
    ...(languages?.tools(files) ?? []),
  ];
}
