import type { AgentEvent, Emit, ResultEvent, Totals } from '../../protocol/events.ts';
import { print } from './output.ts';
import { progressBar } from './progress-bar.ts';
import { indented, inert, paintDiff, painterFor } from './terminal-text.ts';

const MAX_DIFF_LINES = 40;
const MAX_OUTPUT_LINES = 12;
const MAX_CHANGED = 12;
/**
 * In a fix, a small model's reply that starts so repeats a function up to the one line that was asked for. It is left
 * out, since the edit that follows shows what is new in it.
 */
const FENCE = '```';
/** The commands that `fix` runs itself. Its phases say what came of them. */
export const FIX_CHECKS = ['test', 'syntax', 'lint', 'build', 'git'];

export function shortened(text: string, lines: number): string {
  const all = text.replace(/\n$/, '').split('\n');
  if (all.length <= lines) return all.join('\n');
  const half = lines / 2;
  return [...all.slice(0, half), `… ${all.length - lines} more lines`, ...all.slice(-half)].join('\n');
}

function describeUsage(usage: Totals | undefined): string {
  if (!usage?.input) return '';
  const count = (tokens: number): string => String(tokens).replace(/\B(?=(?:\d{3})+$)/g, ',');
  const cached = usage.cached > 0 ? ` (${count(usage.cached)} cached)` : '';
  const cost = usage.cost === undefined ? '' : `, cost ${usage.cost.toFixed(4)}`;
  return ` ${count(usage.input)} tokens in${cached}, ${count(usage.output)} out${cost}.`;
}

/** What a turn changed, and whether anything left the machine. */
export function describeEffects({ changed, sentTo = [] }: ResultEvent): string {
  const more = changed.length > MAX_CHANGED ? ` and ${changed.length - MAX_CHANGED} more` : '';
  const files =
    changed.length > 0 ? `Changed ${changed.slice(0, MAX_CHANGED).join(', ')}${more}.` : 'No files changed.';
  return `${files} ${sentTo.length > 0 ? `Data went to ${sentTo.join(', ')}.` : 'Nothing left this machine.'}`;
}

/** Renders events for a person. The model's words go to standard output, and all else to standard error. */
export function readableRenderer(): Emit {
  const paint = painterFor(process.stderr);
  const bar = progressBar(process.stderr);
  let midLine = false;
  let model = '';
  const started = new Set<string>();
  let fixing = false;
  /** In a fix, the start of the reply, until it shows itself to be words. */
  let opening: string | undefined;

  const say = (text: string): void => {
    print(inert(text));
    midLine = !text.endsWith('\n');
  };
  const note = (text: string): void => {
    if (midLine) print('\n');
    midLine = false;
    if (text) process.stderr.write(`${text}\n`);
  };

  const ending = (result: ResultEvent): string => {
    const { outcome, reason, changed, session, exitCode, usage } = result;
    const verdict = outcome === 'done' ? [] : [paint(exitCode === 0 ? 'green' : 'red', inert(`${outcome}: ${reason}`))];
    return [
      ...verdict,
      ...(model || changed.length > 0
        ? [paint('dim', inert(`${describeEffects(result)}${describeUsage(usage)} Conversation ${session}`))]
        : []),
    ].join('\n');
  };

  return (event: AgentEvent): void => {
    if (event.type !== 'progress') bar.finish();
    switch (event.type) {
      case 'model.started': {
        const label = `${event.provider}: ${event.model} (${event.location})`;
        if (label !== model) note(paint('dim', inert(label)));
        model = label;
        opening = fixing ? '' : undefined;
        break;
      }
      case 'model.waiting':
        note(paint('dim', inert(`${event.reason} (${event.seconds} s)`)));
        break;
      case 'model.withdrawn':
        note(paint('yellow', 'The reply above broke off, and is withdrawn.'));
        break;
      case 'text.delta':
        if (opening === undefined) say(event.text);
        else if (!opening.startsWith(FENCE)) {
          opening = (opening + event.text).trimStart();
          if (FENCE.startsWith(opening.slice(0, FENCE.length))) break;
          say(opening);
          opening = undefined;
        }
        break;
      case 'model.replied':
        note('');
        break;
      case 'tool.started':
        started.add(event.id);
        note(
          `${paint('cyan', inert(event.name))} ${indented(inert(shortened(event.summary, MAX_OUTPUT_LINES)), '  ').trimStart()}`,
        );
        break;
      case 'tool.finished': {
        if (FIX_CHECKS.includes(event.name) && started.delete(event.id)) break;
        const name = started.delete(event.id) ? '' : `${paint('cyan', inert(event.name))} ${event.status}\n`;
        const hunks = event.diff?.slice(event.diff.indexOf('\n@@') + 1);
        const output = inert(shortened(event.output, MAX_OUTPUT_LINES));
        if (hunks) note(indented(paintDiff(shortened(hunks, MAX_DIFF_LINES), paint), '  '));
        else if (event.status !== 'ok' || event.exitCode !== undefined)
          note(name + paint('dim', indented(output, '  ')));
        break;
      }
      case 'fix.phase':
        fixing = true;
        note(`${paint('bold', event.phase)} ${inert(event.detail)}`);
        break;
      case 'fix.summary':
        note('');
        print(`\n${paintDiff(event.diff, painterFor(process.stdout))}\n${inert(event.markdown)}\n`);
        break;
      case 'progress':
        bar.update(event);
        break;
      case 'notice':
        note(paint(event.level === 'warning' ? 'yellow' : 'dim', inert(event.text)));
        break;
      case 'result':
        note(ending(event));
        break;
      default:
    }
  };
}
