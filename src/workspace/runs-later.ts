/** Files that git, a shell, an editor or another agent acts on by itself, outside the sandbox. */
const RUNS_LATER = new RegExp(
  `/(?:${[
    String.raw`\.git/(?:modules/(?:(?!(?:refs|logs|objects)/)[^/]+/)+|worktrees/[^/]+/)?` +
      String.raw`(?:hooks|config|config\.worktree|commondir|rebase-merge/git-rebase-todo)`,
    String.raw`\.husky|\.githooks|\.pre-commit-config\.ya?ml|\.?lefthook(?:-local)?\.ya?ml`,
    String.raw`\.envrc|\.?mise(?:\.local)?\.toml`,
    String.raw`\.vscode/(?:tasks|launch|settings|mcp)\.json|[^/]*\.code-workspace|\.zed/(?:tasks|settings|debug)\.json`,
    String.raw`\.idea/(?:runConfigurations|workspace\.xml|watcherTasks\.xml)|\.exrc|\.nvim\.lua|\.dir-locals\.el`,
    String.raw`\.mcp\.json|\.cursor/(?:mcp|hooks)\.json|\.(?:claude|gemini|qwen)/settings(?:\.local)?\.json`,
    String.raw`\.claude/hooks|\.codex/config\.toml|opencode\.jsonc?|bugbuster\.yaml|\.bugbuster`,
  ].join('|')})(?=/|$)`,
  'i',
);

/** As a file or a symlink, one of these makes some other path stand in for the folder of that name. */
const REDIRECTS =
  /\/\.(?:git(?:\/(?:modules|worktrees)(?:\/[^/]+)?)?|vscode|zed|idea|cursor|claude|gemini|qwen|codex)$/i;

/** The leading part of `path` that runs later, if any does. `path` starts with `/`, from the top of the project. */
export function runsLaterPart(path: string, isFolder: boolean): string | undefined {
  const match = RUNS_LATER.exec(path);
  if (match) return path.slice(0, match.index + match[0].length);
  return !isFolder && REDIRECTS.test(path) ? path : undefined;
}

const INERT_SETTING = new RegExp(
  `^(?:${[
    String.raw`\[(?:core|user|extensions|(?:branch|remote) "[\w./-]+")\]`,
    '(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks) = \\w+',
    String.raw`(?:objectformat|refstorage|name|email|remote|merge|fetch) = [^\\]*`,
    String.raw`url = (?!.*::)[^\\"]*`,
  ].join('|')})?$`,
);

/** Whether a git configuration holds nothing that makes git start a program. */
export function isInertGitConfig(text: string): boolean {
  return text.split(/\r?\n/).every((line) => INERT_SETTING.test(line.trim()));
}

/** Whether a new file on a path that runs later is only what `git init`, `git worktree add` or a rebase leaves. */
export function isInertGitFile(path: string, text: () => string): boolean {
  if (/\/\.git\/(?:.*\/)?hooks\/[\w-]+\.sample$/.test(path)) return true;
  if (/\/\.git\/(?:.*\/)?config(?:\.worktree)?$/.test(path)) return isInertGitConfig(text());
  if (/\/\.git\/worktrees\/[^/]+\/commondir$/.test(path)) return text().trim() === '../..';
  if (/\/\.git\/.*git-rebase-todo$/.test(path)) return !/^\s*(?:x|exec)\s/m.test(text());
  return false;
}
