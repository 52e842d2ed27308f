import { join } from 'node:path';
import * as z from 'zod/mini';
import type { Runtime } from './runtime.ts';
import { saidInDatabase, textIn } from './their-files.ts';

const MAX_REPLY_TOKENS = 8192;
const MESSAGES = `SELECT session.id AS conversation, message.data ->> 'role' AS role, part.data ->> 'text' AS text
  FROM part JOIN message ON message.id = message_id JOIN session ON session.id = message.session_id
  WHERE directory = ? AND parent_id ISNULL AND part.data ->> 'type' = 'text' AND part.data ->> 'synthetic' IS NOT 1
  ORDER BY message.time_created, part.id`;

const logins = z.record(z.string(), z.object({ type: z.string(), key: z.optional(z.string()) }));

export const opencode: Runtime = {
  name: 'opencode',
  title: 'OpenCode',
  folders: (userHome, env) => [
    join(env.XDG_DATA_HOME || join(userHome, '.local/share'), 'opencode'),
    join(env.XDG_CONFIG_HOME || join(userHome, '.config'), 'opencode'),
  ],
  belongings: ([data = '', settings = '']) => ({
    keys: () =>
      Object.entries(z.parse(logins, JSON.parse(textIn(join(data, 'auth.json')) || '{}'))).flatMap(
        ([provider, { type, key }]) => (type === 'api' && key ? [[provider, key]] : []),
      ),
    noteFiles: [join(settings, 'AGENTS.md')],
    conversations: (root) => saidInDatabase(join(data, 'opencode.db'), MESSAGES, root),
  }),
  launch: {
    args: ['acp'],
    configure({ url, key, name, window }) {
      const limit = { context: window, output: Math.min(MAX_REPLY_TOKENS, Math.floor(window / 4)) };
      const settings = {
        model: `relay/${name}`,
        provider: {
          relay: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL: url, apiKey: key },
            models: { [name]: { limit } },
          },
        },
        // Left to itself it asks for almost nothing.
        permission: { '*': 'ask', todowrite: 'allow', task: 'deny' },
        // A refusal would otherwise end its turn.
        experimental: { continue_loop_on_deny: true },
        agent: { title: { disable: true } },
        share: 'disabled',
        snapshot: false,
      };
      return {
        env: {
          OPENCODE_CONFIG_CONTENT: JSON.stringify(settings),
          // A project's own settings could turn the asking off, and name plugins to run.
          OPENCODE_DISABLE_PROJECT_CONFIG: '1',
          OPENCODE_DISABLE_AUTOUPDATE: '1',
          OPENCODE_DISABLE_MODELS_FETCH: '1',
          OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
        },
      };
    },
  },
};
