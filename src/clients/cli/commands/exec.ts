import { loadEnvironment } from '../../../app/environment.ts';
import { UsageError } from '../../../base/errors.ts';
import { type RunFlags, withSession } from '../attach.ts';
import { readPipedInput } from '../piped-input.ts';

/** One task. A `-` among the words waits for the end of standard input, however long that takes. */
export async function exec(words: string[], flags: RunFlags & { image?: string[] }): Promise<number> {
  const environment = loadEnvironment(flags);
  const prompt = words
    .filter((word) => word !== '-')
    .join(' ')
    .trim();
  const images = flags.image && (await import('../../../app/load-images.ts')).loadImages(flags.image);
  const piped = await readPipedInput(words.includes('-'));
  if (!prompt && !piped)
    throw new UsageError('There is no task. Give one, as in: bugbuster exec "explain src/main.ts"');
  const task = prompt ? { prompt, input: piped } : { prompt: piped };
  return withSession(flags, (session) => session.run({ ...task, images }), environment);
}
