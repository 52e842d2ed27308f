import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatBytes } from '../../../src/base/byte-size.ts';
import type { Progress } from '../../../src/protocol/progress.ts';
import { type Loaded, useAction } from '../state/hooks.ts';
import { Icon, type IconName } from './icon.tsx';

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

interface Parent {
  children?: ComponentChildren;
}

const TONE_ICONS = { good: 'check', warn: 'alert', bad: 'alert', plain: 'info' } as const;

export function Header({ title, note, children }: Parent & { title: string; note?: string }): VNode {
  return (
    <header class="view-head">
      <div class="grow">
        <h1 tabIndex={-1}>{title}</h1>
        {note && <p class="muted clip">{note}</p>}
      </div>
      {children}
    </header>
  );
}

export function Tag({ tone = 'plain', children }: Parent & { tone?: Tone }): VNode {
  return <span class={`tag ${tone}`}>{children}</span>;
}

interface ButtonProps extends Parent {
  icon?: IconName;
  look?: 'primary' | 'quiet' | 'danger';
  /** For a screen reader, where the words alone do not say what it acts on. */
  label?: string;
  disabled?: boolean;
  /** Without it, the button submits its form. */
  onClick?(): void;
}

export function Button({ icon, look, label, children, ...rest }: ButtonProps): VNode {
  return (
    <button type={rest.onClick ? 'button' : 'submit'} class={`button ${look ?? ''}`} aria-label={label} {...rest}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function Callout({ tone, title, children }: Parent & { tone: Tone; title?: string }): VNode {
  return (
    <div class={`callout ${tone}`}>
      <Icon name={TONE_ICONS[tone]} />
      <div class="grow">
        {title && <strong>{title}</strong>}
        {children}
      </div>
    </div>
  );
}

export function Problem({ message, retry }: { message?: string; retry?(): void }): VNode | null {
  if (!message) return null;
  return (
    <div role="alert">
      <Callout tone="bad">
        <p class="lines">{message}</p>
        {retry && <Button onClick={retry}>Try again</Button>}
      </Callout>
    </div>
  );
}

export function Empty({ icon, title, children }: Parent & { icon: IconName; title: string }): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Waiting({ label = 'Loading', done, total }: Partial<Progress>): VNode {
  const measured = done !== undefined && total !== undefined && total > 0;
  return (
    <div class="waiting">
      <span class="spinner" />
      <span class="grow">{label}</span>
      {measured && <span>{`${formatBytes(done)} of ${formatBytes(total)}`}</span>}
      {measured && <progress aria-label={label} value={done} max={total} />}
    </div>
  );
}

/** Shows what has been loaded, or that it is on its way, or why it is not. */
export function Await<T>({ loaded, show }: { loaded: Loaded<T>; show(data: T): ComponentChildren }): ComponentChildren {
  if (loaded.error) return <Problem message={loaded.error.message} retry={loaded.reload} />;
  return loaded.data === undefined ? <Waiting /> : show(loaded.data);
}

export function CopyButton({ text, children }: Parent & { text: string }): VNode {
  const [copied, setCopied] = useState(false);
  const { run, error } = useAction();
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 2000);
  };
  return (
    <Button icon={copied ? 'check' : 'copy'} onClick={() => run(copy)}>
      <span aria-live="polite">{copied ? 'Copied' : error ? 'The browser refused to copy' : children}</span>
    </Button>
  );
}

export function Search({
  label,
  value,
  onInput,
}: {
  label: string;
  value: string;
  onInput(text: string): void;
}): VNode {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </label>
  );
}

interface ChoiceProps<Value> {
  label: string;
  options: [value: Value, words: string][];
  value: Value;
  onChange(value: Value): void;
}

export function Segments<Value>({ label, options, value, onChange }: ChoiceProps<Value>): VNode {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map(([option, words]) => (
        <label key={words}>
          <input type="radio" name={label} checked={option === value} onChange={() => onChange(option)} />
          {words}
        </label>
      ))}
    </fieldset>
  );
}

export function Select({ label, options, value, onChange }: ChoiceProps<string>): VNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([option, words]) => (
        <option key={option} value={option}>
          {words}
        </option>
      ))}
    </select>
  );
}

interface FoldProps {
  head: ComponentChildren;
  /** Only called while it is open. */
  body(): ComponentChildren;
  /** Until the user decides otherwise. */
  open?: boolean;
  class?: string;
}

export function Fold({ head, body, open: byDefault = false, class: look = '' }: FoldProps): VNode {
  const [chosen, choose] = useState<boolean>();
  const open = chosen ?? byDefault;
  return (
    <div class={`fold ${look}`}>
      <button type="button" class="fold-head" aria-expanded={open} onClick={() => choose(!open)}>
        <Icon name="chevron" />
        {head}
      </button>
      {open && <div class="fold-body">{body()}</div>}
    </div>
  );
}

export function Part({ title, extra, children }: { title: string; extra?: VNode; children: ComponentChildren }): VNode {
  return (
    <section class="stack part" aria-label={title}>
      <div class="row">
        <h2 class="grow">{title}</h2>
        {extra}
      </div>
      {children}
    </section>
  );
}
