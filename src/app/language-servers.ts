import { join } from 'node:path';
import { attempt } from '../base/errors.ts';
import type { LanguageServer } from '../links/lsp/language-server.ts';
import { findServers, isSourceFor, isUsedIn } from '../links/lsp/languages.ts';
import type { CheckChange, FileContext } from '../tools/file-context.ts';
import { lspTool } from '../tools/lsp.ts';
import type { Tool } from '../tools/tool.ts';
import type { Parts } from './assemble.ts';

type Given = Pick<Parts, 'config' | 'env' | 'project' | 'redactor' | 'workspace' | 'sandbox' | 'conversation'>;

export interface LanguageHelp {
  checkChange?: CheckChange;
  /** `lsp`, where there is a server for a language of the project. */
  tools(files: FileContext): Tool[];
}

/** Looks on PATH, and loads and starts nothing until a file of a server's language is changed or asked about. */
export function languageHelp(given: Given): LanguageHelp | undefined {
  const { config, env, project, redactor, workspace, sandbox, conversation } = given;
  const { root, cwd } = project;
  const { profile, sandbox: kind } = config.security;
  // A server runs code from the project. The strict profile forbids that, and a container does not confine it.
  if (!config.language_servers.enabled || profile === 'strict' || kind === 'container') return undefined;
  const found = findServers(env, [root, ...workspace.access.bounds.writable]);
  if (found.length === 0) return undefined;

  let started: Promise<LanguageServer[]> | undefined;
  const servers = (): Promise<LanguageServer[]> => {
    started ??= import('../links/lsp/language-server.ts').then(({ LanguageServer }) =>
      found.map(
        (server) =>
          new LanguageServer(server, {
            root,
            startService: sandbox.startService,
            committedSecrets: () => workspace.committedSecrets().map((path) => join(root, path)),
            redact: (text) => redactor.redact(text),
            onFailure(why) {
              const text = `${why}\nIt is not used again in this run. language_servers.enabled: false turns all of them off.`;
              if (!sandbox.hasEnded) attempt(() => conversation.emit({ type: 'notice', level: 'warning', text }));
            },
          }),
      ),
    );
    return started;
  };

  let check: CheckChange | undefined;
  const used = found.filter((server) => isUsedIn(server, [root, cwd]));
  return {
    async checkChange(path, ...change) {
      if (!found.some((server) => isSourceFor(server, path))) return undefined;
      check ??= (await import('../tools/lsp-checks.ts')).changeChecker(
        await servers(),
        config.language_servers.wait,
        redactor,
      );
      return check(path, ...change);
    },
    tools(files) {
      const tool = lspTool(async (args) => {
        const all = await servers();
        const inProject = all.filter((server) => used.includes(server.found));
        return (await import('../tools/lsp-queries.ts')).planQuery(files, all, inProject, args);
      });
      return used.length > 0 ? [tool] : [];
    },
  };
}
