import type { PermissionRequest, ResultEvent, SavedEvent } from '../../protocol/events.ts';
import { describeEffects, shortened } from '../cli/readable.ts';
import { barOf, counted, diffStyle, MARGIN, oneLine, type Page, rowsOf } from './layout.ts';

type EventOf<Type> = Extract<SavedEvent, { type: Type }>;

const MAX_PROMPT_LINES = 12;
const MAX_SUMMARY_LINES = 6;
const MAX_OUTPUT_LINES = 10;
/** What the user ran with `!`, they ran to read. */
const MAX_OWN_OUTPUT_LINES = 200;
const MAX_DIFF_LINES = 40;
const MAX_LINE = 400;

const LEVELS = ['reads', 'contained and undoable', 'changes the system or sends data', 'cannot be undone'];
const OUTCOMES: Record<ResultEvent['outcome'], string> = {
  done: '',
  fixed: 'Fixed: ',
  nothing_to_fix: 'Nothing to fix: ',
  not_fixed: 'Not fixed: ',
  error: 'Error: ',
  blocked: 'Blocked: ',
  loop: 'Going in circles: ',
  limit: '',
  interrupted: '',
};

/** The head and the tail of a text, with its long lines cut. */
function abridged(text: string, lines: number): string {
  return shortened(text, lines).replace(/.+/g, (line) =>
    line.length > MAX_LINE ? `${line.slice(0, MAX_LINE)}…` : line,
  );
}

export function promptRows(page: Page, text: string, images = 0): string[] {
  const { paint, marks } = page.theme;
  const shown = shortened(text, MAX_PROMPT_LINES);
  return [
    ...rowsOf(page, shown.length > 4000 ? abridged(text, MAX_PROMPT_LINES) : shown, {
      first: paint('accent', marks.user),
      style: 'bold',
    }),
    ...(images > 0 ? rowsOf(page, `with ${counted(images, 'image')}`, { style: 'dim' }) : []),
  ];
}

export function callRows(page: Page, name: string, summary: string): string[] {
  const { paint, marks } = page.theme;
  const label = `${paint('accent', marks.tool)}${paint('bold', oneLine(name).slice(0, 40))} `;
  const fits = summary.length + name.length + 3 <= page.width && !summary.includes('\n');
  if (fits) return rowsOf(page, summary, { first: label });
  return [label, ...rowsOf(page, abridged(summary, MAX_SUMMARY_LINES), { rest: MARGIN + MARGIN })];
}

/** Names each changed file once, where git names it three times. */
export function withShortHeaders(diff: string): string {
  return diff
    .replace(/^diff --git .*\n--- a\/.*\n\+\+\+ b\/(\.?\w.*)$/gm, '$1')
    .replace(/^diff --git .*\nnew file mode 100644\n--- \/dev\/null\n\+\+\+ b\/(\.?\w.*)$/gm, '$1 (new)');
}

export function diffRows(page: Page, diff: string): string[] {
  return rowsOf(page, diff, { rest: barOf(page.theme), style: diffStyle });
}

export function outcomeRows(page: Page, event: EventOf<'tool.finished'>): string[] {
  const { id, status, output, diff, exitCode } = event;
  if (diff) return diffRows(page, abridged(diff.slice(diff.indexOf('\n@@') + 1), MAX_DIFF_LINES));
  if (status === 'ok' && exitCode === undefined) return [];
  const isOwn = id.startsWith('direct_');
  const style = (line: string): 'bad' | 'dim' | undefined =>
    exitCode === undefined || /^\[(?:Exit code|Timed out)/.test(line) ? 'bad' : isOwn ? undefined : 'dim';
  const shown = abridged(output, isOwn ? MAX_OWN_OUTPUT_LINES : MAX_OUTPUT_LINES);
  return rowsOf(page, shown, { rest: barOf(page.theme), style });
}

/** Nothing is shortened here. Only these rows have the frame in the first column, where no other text can stand. */
export function approvalRows(page: Page, { tool, level, summary, preview, reasons }: PermissionRequest): string[] {
  const { paint, marks } = page.theme;
  const tone = level === 3 ? 'bad' : 'warning';
  const frame = paint(tone, marks.approval);
  const quoted = frame + barOf(page.theme);
  return [
    ...rowsOf(page, `Approval needed: ${oneLine(tool)}, level ${level} (${LEVELS[level]})`, {
      rest: frame,
      style: tone,
    }),
    ...rowsOf(page, summary, { rest: quoted, style: 'bold' }),
    ...(preview ? rowsOf(page, preview, { rest: quoted, style: diffStyle }) : []),
    ...reasons.flatMap((why) => rowsOf(page, `This call ${why.replaceAll('\n', ' ')}`, { rest: frame })),
  ];
}

export function answerRows(page: Page, { answer }: EventOf<'permission.answered'>): string[] {
  const { paint, marks } = page.theme;
  const words = answer.allow
    ? `Allowed ${answer.scope === 'once' ? 'once' : `for this ${answer.scope}`}.`
    : `Not allowed${answer.reason ? `: ${answer.reason}` : '.'}`;
  return rowsOf(page, words, { rest: paint('dim', marks.approval), style: answer.allow ? 'good' : 'bad' });
}

export function noteRows(page: Page, text: string, level: 'info' | 'warning' | 'error'): string[] {
  const { paint, marks } = page.theme;
  if (level === 'info') return rowsOf(page, text, { style: 'dim' });
  const style = level === 'error' ? 'bad' : 'warning';
  return rowsOf(page, text, { first: paint(style, level === 'error' ? marks.bad : marks.note), style });
}

export function resultRows(page: Page, result: ResultEvent): string[] {
  const { paint, marks } = page.theme;
  const { outcome, reason, exitCode, sentTo = [] } = result;
  const isGood = exitCode === 0;
  const style = isGood ? 'good' : outcome === 'interrupted' ? 'warning' : 'bad';
  const first = paint(style, isGood ? marks.good : marks.bad);
  const effects = { style: sentTo.length > 0 ? 'warning' : 'dim' } as const;
  if (outcome === 'done') return rowsOf(page, describeEffects(result), { ...effects, first });
  return [
    ...rowsOf(page, OUTCOMES[outcome] + reason, { first, style }),
    ...rowsOf(page, describeEffects(result), effects),
    ...(outcome === 'loop' ? rowsOf(page, 'How should it go on? Type your guidance.', { style: 'bold' }) : []),
  ];
}
