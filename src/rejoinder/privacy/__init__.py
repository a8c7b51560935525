"""Keeping one customer's details from reaching another.

Masking, on import      masking/ hides secrets before anything is stored.
Who is one customer     senders reads who wrote. customers counts them, lookup finds one to export
                        or erase, and requesters compares two exports of a ticket.
Details and slots       details finds them by shape, and accounts by the words before them. facts
                        and team say which may stay, and redaction cuts slots for the rest.
                        ownership says which are the customer's own, and filling puts those back.
Names                   name_cues finds where a name would stand, and names says whose it is.
Remarks                 remarks spots sentences on health, family and travel.
Three-customer rule     admission applies it to replies, and recitation to summaries.

The words that all these look for are in text/languages/.
"""
