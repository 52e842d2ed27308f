import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Overview } from '../../../src/clients/server/routes/status.ts';
import { lastPart } from '../text/format.ts';
import { Button } from './basics.tsx';
import { Icon } from './icon.tsx';

export const VIEWS = {
  work: 'Work',
  review: 'Review',
  conversations: 'Conversations',
  audit: 'Audit',
  status: 'Status',
};
export type View = keyof typeof VIEWS;

const NEXT_THEME: Record<string, string> = { system: 'light', light: 'dark', dark: 'system' };

function ThemeButton(): VNode {
  const [theme, setTheme] = useState(() => localStorage.getItem('theme') ?? 'system');
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem('theme', theme);
  }, [theme]);
  return (
    <Button look="quiet" icon="theme" onClick={() => setTheme(NEXT_THEME[theme] ?? 'system')}>
      Theme: {theme}
    </Button>
  );
}

export function Navigation({ view, session, overview }: { view: View; session?: string; overview: Overview }): VNode {
  const { project, model, current } = overview;
  return (
    <header class="side">
      <div class="brand">
        <img src="/icon.svg" alt="" width={28} height={28} />
        <div class="grow">
          <strong>bugbuster</strong>
          <p class="clip muted small" title={project}>
            {lastPart(project)}
          </p>
        </div>
      </div>
      <nav aria-label="Views">
        {(Object.keys(VIEWS) as View[]).map((name) => (
          <a key={name} href={`#/${name}/${session ?? 'new'}`} aria-current={name === view ? 'page' : undefined}>
            <Icon name={name} />
            {VIEWS[name]}
            {name === 'work' && current?.working && <span class={current.waiting ? 'dot warn' : 'dot'} />}
          </a>
        ))}
      </nav>
      <div class="side-foot">
        <p class="clip muted small">{model ? (model.model ?? model.provider) : 'No model chosen'}</p>
        <ThemeButton />
      </div>
    </header>
  );
}
