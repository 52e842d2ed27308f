import type { Gauge } from '../../app/gauge.ts';
import type { Session } from '../../app/session.ts';
import { monotonicMs } from '../../base/clock.ts';
import type { Config } from '../../config/schema.ts';
import type { AgentEvent } from '../../protocol/events.ts';
import { clip, MARGIN, oneLine, type Page, widthOf } from './layout.ts';
import type { Style } from './theme.ts';

const CHARACTERS_PER_TOKEN = 4;
/** A speed taken over less time than this says nothing. */
const MIN_TIMED_MS = 250;
const NEARLY_FULL = 70;

const short = (tokens: number): string =>
  tokens < 1000 ? String(tokens) : `${Math.round(tokens / (tokens % 1024 ? 1000 : 1024))}k`;

/** The model, its location, the sandbox's state, the context used and the speed. */
export class Status {
  sandbox: 'unknown' | 'on' | 'missing' = 'unknown';
  readonly #session: Session;
  readonly #config: Config;
  #gauge: Gauge;
  #reply?: { since: number; characters: number };
  #speed?: number;

  constructor(session: Session, config: Config) {
    this.#session = session;
    this.#config = config;
    this.#gauge = session.gauge();
  }

  reread(): void {
    this.#gauge = this.#session.gauge();
  }

  apply(event: AgentEvent): void {
    if (event.type === 'model.started') {
      this.#reply = undefined;
      if (!this.#gauge.window || event.model !== this.#gauge.model || event.location !== this.#gauge.location)
        this.reread();
    } else if (event.type === 'text.delta' || event.type === 'reasoning.delta') {
      this.#reply ??= { since: monotonicMs(), characters: 0 };
      this.#reply.characters += event.text.length;
      this.#time(this.#reply.characters / CHARACTERS_PER_TOKEN);
    } else if (event.type === 'model.replied') {
      if (!event.usage?.input) this.reread();
      else this.#gauge.tokens = event.usage.input + event.usage.output;
      if (event.usage) this.#time(event.usage.output);
    } else if (event.type === 'context.reset' || event.type === 'files.restored') this.reread();
  }

  /** Where the row is too narrow, the least telling parts go first. */
  row({ theme, width }: Page, mode?: string): string {
    const { provider, model, location, tokens, window } = this.#gauge;
    const { permission_mode } = this.#config.agent;
    const share = window ? Math.round((100 * tokens) / window) : undefined;
    const parts: ([text: string, style: Style] | undefined | false | '')[] = [
      mode !== undefined && [mode, 'keyword'],
      [clip(oneLine(model ?? provider), Math.max(12, Math.floor(width / 3))), 'dim'],
      location && (location === 'device' ? ['on this device', 'good'] : [location, 'warning']),
      this.#sandboxPart(),
      permission_mode !== 'auto-approve' && [`mode: ${permission_mode}`, 'dim'],
      window !== undefined && [`${share}% of ${short(window)}`, Number(share) >= NEARLY_FULL ? 'warning' : 'dim'],
      this.#speed !== undefined && [`${Math.round(this.#speed)} tok/s`, 'dim'],
    ];
    const shown = parts.filter((part) => Array.isArray(part));
    const separator = ' · ';
    while (shown.length > 1 && widthOf(MARGIN + shown.map(([text]) => text).join(separator)) >= width) shown.pop();
    return MARGIN + shown.map(([text, style]) => theme.paint(style, text)).join(theme.paint('dim', separator));
  }

  #sandboxPart(): [string, Style] {
    const { allow_network, sandbox } = this.#config.security;
    if (sandbox === 'container') return ['container as sandbox', 'warning'];
    if (this.sandbox === 'missing') return ['no sandbox', 'bad'];
    if (this.sandbox === 'unknown') return ['sandbox…', 'dim'];
    return allow_network ? ['sandbox, network open', 'warning'] : ['sandboxed', 'dim'];
  }

  #time(tokens: number): void {
    const elapsed = this.#reply ? monotonicMs() - this.#reply.since : 0;
    if (elapsed >= MIN_TIMED_MS) this.#speed = (1000 * tokens) / elapsed;
  }
}
