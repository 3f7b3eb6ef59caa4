/* The whole of the C API. docs/c-api.md is the guide to it. */
#ifndef STIPPLE_H
#define STIPPLE_H

#include <stipple/backup.h>
#include <stipple/bursts.h>
#include <stipple/catalogue.h>
#include <stipple/classify.h>
#include <stipple/describe.h>
#include <stipple/dupes.h>
#include <stipple/error.h>
#include <stipple/evaluate.h>
#include <stipple/explain.h>
#include <stipple/export.h>
#include <stipple/find.h>
#include <stipple/import.h>
#include <stipple/index.h>
#include <stipple/labels.h>
#include <stipple/learn.h>
#include <stipple/limits.h>
#include <stipple/photos.h>
#include <stipple/recognise.h>
#include <stipple/removal.h>
#include <stipple/scene.h>
#include <stipple/search.h>
#include <stipple/sql.h>
#include <stipple/stream.h>
#include <stipple/suggestions.h>
#include <stipple/upkeep.h>

#endif
