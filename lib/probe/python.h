/* probe/python.h: the image's Python environments, each an interpreter with the packages that it
 * sees. */
#pragma once

#include "probe/distribution.h"
#include "probe/tree.h"

typedef struct {
    const char *program;    /* As a user starts it; NULL for packages that no interpreter sees. */
    const char *executable; /* The file that then runs. */
    const char *version;    /* Such as 3.11.2; NULL if it does not start. */
    const char *prefix;
    const char *why_not; /* Why it does not start, or NULL. */
    gboolean on_path;
    GPtrArray *sites;         /* The folders of packages that no earlier environment has. */
    GPtrArray *editables;     /* The packages that `pip install -e` left where they were. */
    GPtrArray *libraries;     /* The library files in its sites and its editables. */
    GPtrArray *neighbours;    /* All the libraries that its packages could load for one another. */
    GPtrArray *distributions; /* Of ImgDistribution. */
    GHashTable *bound;        /* For link.h. */
    GHashTable *imports;      /* For import.h. */
} ImgPython;

/* Starts each interpreter once. Those on PATH come first. Of ImgPython. */
GPtrArray *img_python_find_all(const ImgTree *tree);

/* The innermost of its sites that holds @path, or the folder above its editable package; or
 * NULL. */
const char *img_python_site_of(const ImgPython *python, const char *path);

/* The distribution that installed the dotted @module, or NULL. */
const ImgDistribution *img_python_owner(const ImgPython *python, const char *module);

/* The distribution that has a record of the library at @path, or NULL. */
const ImgDistribution *img_python_installer_of(const ImgPython *python, const char *path);

/* The distributions that require @name; with @extras, also for an extra. */
GPtrArray *img_python_dependents(const ImgPython *python, const char *name, gboolean extras);

/* The dotted name of the module that the file at @path would be, or NULL. */
const char *img_python_module_name(const ImgPython *python, const char *path);

/* The dotted name of the outermost package around the file at @path, or NULL. */
const char *img_python_outer_package(const ImgPython *python, const char *path);

/* The dotted name of the innermost package around the file at @path, or NULL. */
const char *img_python_inner_package(const ImgPython *python, const char *path);
