import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { attempt } from '../../base/errors.ts';
import type { Hooks } from '../../gate/gate.ts';
import type { NetworkOptions } from '../../sandbox/network/filter.ts';
import type { Tool } from '../../tools/tool.ts';
import { webFetchTool, webSearchTool } from '../../tools/web/web-tools.ts';
import type { Parts } from '../assemble.ts';
import type { Environment } from '../environment.ts';
import { shelvesOf } from './shelves.ts';

/** What the settings and the user's files add to a conversation. The code of each part is loaded at its first use. */
export interface Extensions {
  tools: Tool[];
  hooks?: Hooks;
  /** More for the system prompt, redacted. It is read once, so that a server's cache of the prompt stays good. */
  guidance(window: number): Promise<string[]>;
}

/** `parts` may be called only once the conversation is put together. */
export function extensionsFor(environment: Environment, network: NetworkOptions, parts: () => Parts): Extensions {
  const { tools, web, security, hooks, agent } = environment.config;
  const context = { ...environment, network };
  const mayUseWeb = security.profile !== 'strict';
  const hasHosts = security.allow_network || security.allowed_hosts.length > 0;
  const hasSkills = shelvesOf(environment, 'skills').some(({ folder }) =>
    attempt(() => readdirSync(folder))?.some((name) => existsSync(join(folder, name, 'SKILL.md'))),
  );
  const offered: Tool[] = [
    ...(mayUseWeb && (web.fetch || hasHosts) ? [webFetchTool(context)] : []),
    ...(mayUseWeb && (web.search.url || web.search.type === 'brave') ? [webSearchTool(context)] : []),
    ...(hasSkills ? [skillTool(parts)] : []),
    ...(tools.notes ? [noteTool(parts)] : []),
    ...(tools.delegate ? [delegateTool(parts)] : []),
  ].filter(({ name }) => agent.permissions[name] !== 'deny');

  const readGuidance = async (window: number): Promise<string[]> => {
    const showsSkills = offered.some(({ name }) => name === 'skill');
    if (showsSkills || tools.notes) await parts().workspace.survey();
    return [
      ...(showsSkills ? (await import('./skills.ts')).skillsGuidance(parts(), window) : []),
      ...(tools.notes ? (await import('./notes.ts')).notesGuidance(parts(), window) : []),
    ];
  };
  let guidance: string[] | undefined;
  return {
    tools: offered,
    hooks: Object.keys(hooks).length > 0 ? hooksOf(parts) : undefined,
    async guidance(window) {
      guidance ??= await readGuidance(window);
      return guidance;
    },
  };
}

function hooksOf(parts: () => Parts): Hooks {
  return {
    before: async (...given) => (await import('./hooks.ts')).runBefore(parts(), ...given),
    after: async (...given) => (await import('./hooks.ts')).runAfter(parts(), ...given),
  };
}

function skillTool(parts: () => Parts): Tool<{ name: string; file?: string; offset?: number }> {
  return {
    name: 'skill',
    description: 'Load a skill, or a file that it names',
    schema: z.object({ name: z.string(), file: z.optional(z.string()), offset: z.optional(z.number()) }),
    plan: async (args) => (await import('./skills.ts')).planSkill(parts(), args),
  };
}

function noteTool(parts: () => Parts): Tool<{ text: string; replaces?: number }> {
  return {
    name: 'note',
    description: "Save one lasting fact about this project for later conversations. replaces: an older note's number",
    schema: z.object({ text: z.string().check(z.minLength(1), z.maxLength(500)), replaces: z.optional(z.int()) }),
    plan: async (args) => (await import('./notes.ts')).planNote(parts(), args),
  };
}

function delegateTool(parts: () => Parts): Tool<{ task: string }> {
  return {
    name: 'delegate',
    description: 'Give a task to a sub-agent, which has your tools but sees nothing of this conversation',
    schema: z.object({ task: z.string().check(z.minLength(1), z.maxLength(32_000)) }),
    plan: async ({ task }) => (await import('./delegate.ts')).planDelegation(parts(), task),
  };
}
