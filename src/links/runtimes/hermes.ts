import { join } from 'node:path';
import type { Runtime } from './runtime.ts';
import { keysInDotenv, saidInDatabase } from './their-files.ts';

const MESSAGES = `SELECT session_id AS conversation, role, content AS text
  FROM messages JOIN sessions ON sessions.id = session_id
  WHERE coalesce(cwd, model_config ->> 'cwd') = ? AND role IN ('user', 'assistant') AND active ORDER BY messages.id`;

export const hermes: Runtime = {
  name: 'hermes',
  title: 'Hermes Agent',
  folders: (userHome, env) => [env.HERMES_HOME || join(userHome, '.hermes')],
  belongings: ([folder = '']) => ({
    keys: () => keysInDotenv(join(folder, '.env')),
    noteFiles: ['MEMORY.md', 'USER.md'].map((name) => join(folder, 'memories', name)),
    conversations: (root) => saidInDatabase(join(folder, 'state.db'), MESSAGES, root),
  }),
  launch: {
    args: ['acp'],
    configure({ url, key, name, window }) {
      const model = { provider: 'custom', base_url: url, api_key: key, default: name, context_length: window };
      return { env: {}, files: { '.hermes/config.yaml': JSON.stringify({ model }) } };
    },
  },
};
