import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../base/errors.ts';
import { localOllama } from '../models/wires/ollama-host.ts';
import { Server } from '../models/wires/server.ts';
import type { Action, ActionContext, ProgramStep } from './action.ts';
import { asRoot, type Host, hostOf } from './as-root.ts';

const UNIT = 'ollama.service';
const SYSTEM_UNITS = ['/etc/systemd/system', '/usr/lib/systemd/system', '/lib/systemd/system'];
const HOMEBREW_SERVICES = [
  'Library/LaunchAgents/homebrew.mxcl.ollama.plist',
  '.config/systemd/user/homebrew.ollama.service',
];
const START_SECONDS = 15;

/** Only a service manager is asked. A process that the user started by hand is never looked for, or killed. */
export function restartSteps(host: Host, userHome: string, exists: (path: string) => boolean): ProgramStep[] {
  const [systemctl, brew] = [host.find('systemctl'), host.find('brew')];
  if (systemctl && exists(join(userHome, '.config/systemd/user', UNIT)))
    return [{ argv: [systemctl, '--user', 'restart', UNIT] }];
  if (brew && HOMEBREW_SERVICES.some((path) => exists(join(userHome, path))))
    return [{ argv: [brew, 'services', 'restart', 'ollama'] }];
  if (systemctl && SYSTEM_UNITS.some((folder) => exists(join(folder, UNIT))))
    return asRoot([{ argv: [systemctl, 'restart', UNIT] }], host, 'Restarting Ollama');
  throw new Failure('Ollama is not a service of systemd or Homebrew here. Start its app, or run: ollama serve');
}

export function restartOllama(context: ActionContext): Action {
  const address = localOllama(context.env);
  return {
    name: 'restart-ollama',
    level: 2,
    plan: () => ({
      summary: 'Restart Ollama, which ends any request that it is working on',
      system: true,
      steps: restartSteps(hostOf(context), context.env.HOME || homedir(), existsSync),
    }),
    async check() {
      const server = new Server(new URL(address), {});
      for (const late = AbortSignal.timeout(START_SECONDS * 1000); !late.aborted; await sleep(200)) {
        const answer = await server.json<{ version?: unknown }>('api/version', late).catch(() => undefined);
        if (typeof answer?.version === 'string') return undefined;
      }
      return `Ollama does not answer at ${address} after ${START_SECONDS} s. \`ollama serve\` shows why it does not start.`;
    },
  };
}
