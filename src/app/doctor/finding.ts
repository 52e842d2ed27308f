import type { Finding, Label, Remedy, Statement } from '../../protocol/findings.ts';

interface Words {
  seen: string;
  inferred?: string;
  advised?: string;
  action?: Remedy;
}

export function finding(subject: string, status: Finding['status'], { action, ...words }: Words): Finding {
  const proposed = action && `bugbuster actions run ${action.name} ${action.argument ?? ''}`.trim();
  const texts: Partial<Record<Label, string>> = { ...words, proposed };
  const statements = (['seen', 'inferred', 'advised', 'proposed'] as const).flatMap((label): Statement[] => {
    const text = texts[label];
    return text ? [{ label, text }] : [];
  });
  return { subject, status, statements, action };
}

export function fine(subject: string, seen: string): Finding {
  return finding(subject, 'ok', { seen });
}

/** An error's first sentence says what happened, and the rest says what to do. */
export function wordsOf(message: string): Pick<Words, 'seen' | 'advised'> {
  const [, seen = message, advised] = /^(.+?\.) (?=[A-Z`])(.+)$/s.exec(message) ?? [];
  return { seen, advised };
}
