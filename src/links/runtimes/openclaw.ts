import { join } from 'node:path';
import type { Runtime } from './runtime.ts';
import { keysInDotenv } from './their-files.ts';

export const openclaw: Runtime = {
  name: 'openclaw',
  title: 'OpenClaw',
  folders: (userHome, env) => [env.OPENCLAW_STATE_DIR || join(userHome, '.openclaw')],
  belongings: ([folder = '']) => ({
    keys: () => keysInDotenv(join(folder, '.env')),
    noteFiles: ['MEMORY.md', 'USER.md'].map((name) => join(folder, 'workspace', name)),
  }),
  launch: {
    refusal:
      'its ACP command only passes a task on to its gateway, a daemon outside the sandbox, where the work could be ' +
      'neither contained nor undone',
  },
};
