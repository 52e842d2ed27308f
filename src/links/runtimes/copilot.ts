import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { attempt, ifExists } from '../../base/errors.ts';
import type { Runtime, Said } from './runtime.ts';
import { textIn } from './their-files.ts';

function saidIn(folder: string, conversation: string, root: string): Said[] {
  if (attempt(() => parse(textIn(join(folder, 'workspace.yaml'))).cwd) !== root) return [];
  return textIn(join(folder, 'events.jsonl'))
    .split('\n')
    .flatMap((line) => {
      const event = attempt(() => JSON.parse(line));
      const role = (['user', 'assistant'] as const).find((who) => event?.type === `${who}.message`);
      return role ? [{ conversation, role, text: event.data?.content }] : [];
    });
}

export const copilot: Runtime = {
  name: 'copilot',
  title: 'GitHub Copilot CLI',
  folders: (userHome, env) => [env.COPILOT_HOME || join(userHome, '.copilot')],
  belongings([folder = '']) {
    const sessions = join(folder, 'session-state');
    return {
      noteFiles: [join(folder, 'copilot-instructions.md')],
      conversations: (root) =>
        (ifExists(() => readdirSync(sessions)) ?? []).flatMap((id) => saidIn(join(sessions, id), id, root)),
    };
  },
  launch: {
    args: ['--acp'],
    configure: ({ url, key, name, window }) => ({
      env: {
        COPILOT_OFFLINE: 'true',
        COPILOT_AUTO_UPDATE: 'false',
        COPILOT_MODEL: name,
        COPILOT_PROVIDER_BASE_URL: url,
        COPILOT_PROVIDER_API_KEY: key,
        COPILOT_PROVIDER_MAX_PROMPT_TOKENS: String(window),
      },
    }),
  },
};
