export const number = (value: number): string => value.toLocaleString('en');

export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

/** A format takes long to make, so each is made once, at its first use. */
function formatter(options: Intl.DateTimeFormatOptions): (iso: string) => string {
  let format: Intl.DateTimeFormat | undefined;
  return (iso) => {
    format ??= new Intl.DateTimeFormat(undefined, options);
    return Number.isNaN(Date.parse(iso)) ? iso : format.format(new Date(iso));
  };
}

export const clock = formatter({ timeStyle: 'medium' });
export const day = formatter({ dateStyle: 'full' });
export const moment = formatter({ dateStyle: 'medium', timeStyle: 'short' });

export const lastPart = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

export const LEVELS = ['Reads', 'Contained and undoable', 'Changes the system or sends data', 'Cannot be undone'];
