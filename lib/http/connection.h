/* http/connection.h: how a client connects. Private to this folder. */
#pragma once

#include "http/http.h"

#include <curl/curl.h>

/* @easy borrows from @http. */
void img_http_set_connection(CURL *easy, ImgHttp *http, const char *url);
