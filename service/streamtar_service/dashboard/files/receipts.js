// What became of this browser's last upload to each stream. The service keeps no examples, which may quote a value.

const keyOf = (stream) => `streamtar.upload.${stream}`;

/**
 * The `file`'s name, how many events it `added`, and how many more it was `adding` when the reply was lost; whether
 * that was `whole`; and some skipped rows as `problems`. Null if there was no upload.
 */
export const receiptOf = (stream) => JSON.parse(localStorage.getItem(keyOf(stream)));
export const keepReceipt = (stream, receipt) => localStorage.setItem(keyOf(stream), JSON.stringify(receipt));
export const forgetReceipt = (stream) => localStorage.removeItem(keyOf(stream));
