import type { SavedEvent } from './events.ts';

/** A code block that its text cannot end early. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`;
}

/** One event of a conversation as a Markdown block; empty for those that a reader has no use for. */
export function markdownOf(event: SavedEvent): string {
  switch (event.type) {
    case 'session.started':
      return `# Conversation ${event.session}\n\nStarted ${event.time}`;
    case 'message':
      return `## ${event.from === 'user' ? 'You' : 'bugbuster'}\n\n${event.text}`;
    case 'model.replied':
      return event.text.trim() && `## ${event.model} (${event.location})\n\n${event.text.trim()}`;
    case 'tool.started':
      return `**${event.name}**\n\n${fenced(event.summary)}`;
    case 'tool.finished':
      return (
        (event.status === 'ok' ? '' : `*${event.status}*\n\n`) +
        fenced(event.diff ?? event.output, event.diff && 'diff')
      );
    case 'fix.summary':
      return event.markdown;
    case 'notice':
      return `*Note:* ${event.text}`;
    case 'result':
      return `*${event.outcome}:* ${event.reason}`;
    default:
      return '';
  }
}
