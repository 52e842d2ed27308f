import type { Config } from '../config/schema.ts';
import type { Effect, Level } from '../protocol/effects.ts';
import { isAllowed } from '../protocol/hosts.ts';
import type { Breach, Workspace } from '../workspace/workspace.ts';

/** One thing that a call needs leave for. */
export interface Need {
  level: Level;
  /** What a remembered answer is filed under. */
  key: string;
  /** Finishes the sentence "This call …". */
  why: string;
  /** It goes beyond what the tool is for, so a rule about the tool does not answer it. */
  crossesEdge?: boolean;
  /** What a yes opens up. */
  writable?: string[];
  hosts?: string[];
}

export interface Assessor {
  workspace: Pick<Workspace, 'breachesOfFileWrite' | 'breachesOfCommandWrite'> & {
    access: { display(path: string): string };
  };
  security: Pick<Config['security'], 'allow_network' | 'allowed_hosts'>;
}

const BREACHES: Record<Breach['protection'], { level: Level; why: string }> = {
  'runs-later': { level: 2, why: 'which is later acted on outside the sandbox' },
  shared: { level: 2, why: 'which shares its contents with files outside the project, by hard links' },
  uncovered: { level: 3, why: 'of which undo has no copy, so the change cannot be undone' },
};

/** Gives each of a call's effects its level. */
export async function needsOf(tool: string, effects: readonly Effect[], assessor: Assessor): Promise<Need[]> {
  const byCommand = effects.some(({ kind }) => kind === 'command');
  const needs: Need[] = [];
  for (const effect of effects) needs.push(...(await needsOfOne(tool, effect, byCommand, assessor)));
  return needs;
}

async function needsOfOne(tool: string, effect: Effect, byCommand: boolean, assessor: Assessor): Promise<Need[]> {
  const { workspace, security } = assessor;
  const key = `tool:${tool}`;
  switch (effect.kind) {
    case 'read':
      return [{ level: 0, key, why: 'reads the project' }];
    case 'write': {
      const breaches = byCommand
        ? await workspace.breachesOfCommandWrite(effect.path)
        : workspace.breachesOfFileWrite(effect.path);
      const crossings = breaches.map(({ protection, paths }): Need => {
        const { level, why } = BREACHES[protection];
        const names = paths.map(workspace.access.display).join(', ');
        return { level, key: `write:${paths}`, why: `can change ${names}, ${why}`, crossesEdge: true, writable: paths };
      });
      return byCommand ? crossings : [{ level: 1, key, why: 'changes a file' }, ...crossings];
    }
    case 'command':
      return effect.uncontained === undefined
        ? [{ level: 1, key, why: 'runs a command in the sandbox' }]
        : [{ level: 2, key: 'no-sandbox', why: `runs a command with no sandbox: ${effect.uncontained}` }];
    case 'network': {
      // A tool's default registry is not known here. The proxy still holds it to the hosts that are allowed by name.
      if (
        effect.installs &&
        effect.hosts.length === 0 &&
        !security.allow_network &&
        security.allowed_hosts.length === 0
      ) {
        const why = `would install packages with ${effect.program} (security.allowed_hosts can allow its registry)`;
        return [{ level: 2, key: `install:${effect.program}`, why, crossesEdge: true }];
      }
      const hosts = security.allow_network
        ? []
        : effect.hosts.filter((host) => !isAllowed(host, security.allowed_hosts));
      const purpose = effect.installs ? 'install packages from' : 'reach';
      return hosts.map((host) => ({
        level: 2,
        key: `host:${host}`,
        why: `needs the network: ${effect.program} would ${purpose} ${host} (security.allowed_hosts can allow it)`,
        crossesEdge: true,
        hosts: [host],
      }));
    }
    case 'system': {
      const why = `would change the system's packages with ${effect.program}, which cannot work in a sandbox, where system folders are read-only`;
      return [{ level: 2, key: `system:${effect.program}`, why, crossesEdge: true }];
    }
    case 'declared':
      return [{ level: effect.level, key: `${key}:${effect.version ?? effect.level}`, why: effect.why }];
    case 'forbidden':
      return [];
  }
}
