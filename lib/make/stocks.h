/* make/stocks.h: the stocks (see layer/stock.h) that one image is made of. Each is looked for on
 * the shelf, and then in the registry, where it is filed like an image, as build-<key>-<stamp>.
 * With a signing key, one from the registry counts only if that has signed its record. Threads may
 * share it. */
#pragma once

#include "layer/leaks.h"
#include "layer/stock.h"
#include "plan/target.h"

typedef struct ImgStocks ImgStocks;

/* Borrows its arguments. The registry is asked only if it @may_pull. It must outlive all that is
 * made of its stocks. */
ImgStocks *img_stocks_new(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                          gboolean may_pull);
void img_stocks_free(ImgStocks *stocks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgStocks, img_stocks_free)

/* Borrowed: what no layer of the image may hold. */
const ImgLeaks *img_stocks_secrets(const ImgStocks *stocks);

/* A stock that may change from one making to the next, and so is made anew at the catalog's
 * max_age; or one that the lock fixes. `--rebuild` makes both anew. */
typedef enum { IMG_STOCK_AGES, IMG_STOCK_LASTS } ImgStockLife;

/* Whether what the run with @stamp has made, which may be NULL, will do. */
gboolean img_stocks_is_fresh(const ImgStocks *stocks, const char *stamp, ImgStockLife life);

/* Borrowed, and opened; NULL if there is none that will do. */
const ImgStock *img_stocks_find(ImgStocks *stocks, const char *key, ImgStockLife life);

/* Counts as used the lasting stock that this machine has made under @key, if there is one. */
void img_stocks_include(ImgStocks *stocks, const char *key);

/* Makes a stock of @tree, and puts it on the shelf. It fails if that holds a secret. @stamp, for
 * this run's, and @settings may be NULL. The result is borrowed, and opened. */
const ImgStock *img_stocks_add(ImgStocks *stocks, const char *key, const char *stamp,
                               const ImgFileTree *tree, const char *settings, GError **error);

/* Does img_stocks_find(), and else calls @make, which does img_stocks_add(). Meanwhile other images
 * that want the same wait. */
typedef const ImgStock *(*ImgStockMaker)(void *data, GError **error);
const ImgStock *img_stocks_obtain(ImgStocks *stocks, const char *key, ImgStockLife life,
                                  ImgStockMaker make, void *data, GError **error);

/* What is made with a stock from a registry is trusted only as far as that is. Its *voucher* stands
 * for the key that signed it, or else for the registry.
 *
 * Borrowed: the voucher of all that is made from now on; NULL if nothing came from a registry. */
const char *img_stocks_voucher(ImgStocks *stocks);

/* Whether this image may use what has @voucher, which may be NULL. It then counts as used. */
gboolean img_stocks_admit(ImgStocks *stocks, const char *voucher);

/* Whether, since this was last asked, a stock has turned out to lack a blob. It is not found again.
 */
gboolean img_stocks_take_loss(ImgStocks *stocks);

/* Whether @layer was known before this image was begun. */
gboolean img_stocks_knew(ImgStocks *stocks, const ImgLayer *layer);

/* Counts as used now all that the shelf has of the stocks with one of @keys, which is a set. */
void img_stocks_touch(ImgHosts *hosts, const ImgMap *keys);

/* Of ImgStock, borrowed: those in use of which the registry has none as new. */
GPtrArray *img_stocks_list_unshared(ImgStocks *stocks, GError **error);

/* @stock as the image that the registry keeps, signed if the catalog has a key. */
ImgAssembly *img_stocks_as_image(ImgStocks *stocks, const ImgStock *stock, GError **error);
