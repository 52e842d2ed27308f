export const number = (value: number): string => value.toLocaleString('en');

export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

export const clock = (iso: string): string => new Date(iso).toLocaleTimeString(undefined, { timeStyle: 'medium' });

export const day = (iso: string): string => new Date(iso).toLocaleDateString(undefined, { dateStyle: 'full' });

export const moment = (iso: string): string =>
  new Date(iso).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export const lastPart = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

export const LEVELS = ['Reads', 'Contained and undoable', 'Changes the system or sends data', 'Cannot be undone'];
